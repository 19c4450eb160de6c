# ops/      each operation against a naive oracle
# parity/   whole fits, backend against backend
# truth/    whole fits against references and known answers
# api/      what the public calls promise, and their errors
# A suite whose name begins with Slow has the label `slow`.
find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp ops/*.cpp parity/*.cpp truth/*.cpp api/*.cpp)
add_executable(lockstep_tests ${sources})
lockstep_configure_target(lockstep_tests)
add_dependencies(lockstep_tests lockstep_backends)
target_include_directories(lockstep_tests PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(lockstep_tests PRIVATE lockstep_objects lockstep_workloads GTest::gmock_main rapidcheck)
# Tests do little work of their own, and optimising their macros would triple the build.
target_compile_options(lockstep_tests PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:-O1>")
if(LOCKSTEP_HAS_CUDA)
  target_compile_definitions(lockstep_tests PRIVATE LOCKSTEP_HAS_CUDA)
  target_link_libraries(lockstep_tests PRIVATE CUDA::cudart_static)
endif()
add_test(NAME library COMMAND lockstep_tests --gtest_filter=-*Slow*)
add_test(NAME library.slow COMMAND lockstep_tests --gtest_filter=*Slow*)
set_tests_properties(library.slow PROPERTIES LABELS slow)

# PyTorch's results are compiled in, so that the tests run wherever they are copied.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS support/gru_pytorch.safetensors)
file(READ support/gru_pytorch.safetensors recorded HEX)
string(REGEX REPLACE "(..)" "0x\\1," recorded "${recorded}")
file(CONFIGURE OUTPUT gru_pytorch.inc CONTENT "${recorded}")
set_source_files_properties(truth/gru_pytorch_test.cpp
  PROPERTIES INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}")

add_executable(lockstep_agreement agreement.cpp support/scenarios.cpp)
lockstep_configure_target(lockstep_agreement)
target_include_directories(lockstep_agreement PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(lockstep_agreement PRIVATE lockstep::lockstep lockstep_workloads)

add_executable(lockstep_option_reference option_reference.cpp)
lockstep_configure_target(lockstep_option_reference)
target_link_libraries(lockstep_option_reference PRIVATE lockstep::lockstep)
add_test(NAME docs.options COMMAND lockstep_option_reference "${PROJECT_SOURCE_DIR}/docs/options.md")

if(LOCKSTEP_IO)
  add_subdirectory(io)
  add_subdirectory(cli)
endif()
