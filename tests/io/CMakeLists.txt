find_package(nlohmann_json 3.10 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(lockstep_io_tests ${sources})
lockstep_configure_target(lockstep_io_tests)
target_link_libraries(lockstep_io_tests
  PRIVATE lockstep::io lockstep_arrow nlohmann_json::nlohmann_json GTest::gmock GTest::gtest_main)
gtest_discover_tests(lockstep_io_tests DISCOVERY_MODE PRE_TEST)
