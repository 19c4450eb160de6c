# The core library: everything but the backends and the file readers.
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)

# The tests link these objects directly, to reach what the library hides.
file(GLOB sources CONFIGURE_DEPENDS core/*.cpp data/*.cpp optim/*.cpp gbdt/*.cpp cp/*.cpp gmm/*.cpp
  linear/*.cpp glm/*.cpp svm/*.cpp svm/kernel/*.cpp nn/*.cpp text/*.cpp gru/*.cpp gan/*.cpp gan/encoding/*.cpp gan/quality/*.cpp)
add_library(lockstep_objects OBJECT ${sources})
lockstep_configure_target(lockstep_objects)
target_compile_definitions(lockstep_objects PRIVATE LOCKSTEP_VERSION="${PROJECT_VERSION}")
target_link_libraries(lockstep_objects
  PRIVATE Eigen3::Eigen
  PUBLIC nlohmann_json::nlohmann_json PkgConfig::xxhash PkgConfig::utf8proc ${CMAKE_DL_LIBS})

add_library(lockstep SHARED)
add_library(lockstep::lockstep ALIAS lockstep)
lockstep_configure_target(lockstep)
target_link_libraries(lockstep PRIVATE lockstep_objects)
target_include_directories(lockstep PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>")
target_compile_features(lockstep PUBLIC cxx_std_20)

add_custom_target(lockstep_backends)
add_dependencies(lockstep lockstep_backends)
