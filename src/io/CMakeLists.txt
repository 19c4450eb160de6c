# The file readers. Only the files under arrow/ see Arrow's headers, which are slow to compile.
include(LockstepArrow)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(uchardet REQUIRED IMPORTED_TARGET uchardet)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

# The core library hides its matching of names and its dates, so the readers and the tool link their own copy.
add_library(lockstep_names STATIC ../core/names.cpp ../core/dates.cpp)
lockstep_configure_target(lockstep_names)
target_link_libraries(lockstep_names PRIVATE PkgConfig::utf8proc)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(lockstep_io SHARED ${sources})
add_library(lockstep::io ALIAS lockstep_io)
lockstep_configure_target(lockstep_io)
target_link_libraries(lockstep_io
  PUBLIC lockstep::lockstep
  PRIVATE lockstep_names lockstep_arrow PkgConfig::uchardet Threads::Threads)
