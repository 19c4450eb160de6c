# These tests run the tool itself, which they find beside their own executable.
find_package(nlohmann_json 3.10 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(lockstep_tool_tests ${sources})
lockstep_configure_target(lockstep_tool_tests)
target_link_libraries(lockstep_tool_tests PRIVATE nlohmann_json::nlohmann_json GTest::gmock GTest::gtest_main)
add_dependencies(lockstep_tool_tests lockstep_tool)
gtest_discover_tests(lockstep_tool_tests DISCOVERY_MODE PRE_TEST TEST_FILTER -*Slow*)
add_test(NAME tool.slow COMMAND lockstep_tool_tests --gtest_filter=*Slow*)
set_tests_properties(tool.slow PROPERTIES LABELS slow)
