find_package(CLI11 2.1 REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(lockstep_tool ${sources})
lockstep_configure_target(lockstep_tool)
set_target_properties(lockstep_tool PROPERTIES OUTPUT_NAME lockstep)
target_link_libraries(lockstep_tool PRIVATE lockstep::io lockstep_names CLI11::CLI11)
