# The generated workloads, which the demo and the tests use too.
find_package(OpenMP REQUIRED COMPONENTS CXX)
add_library(lockstep_workloads STATIC
  workloads/blobs.cpp workloads/generate.cpp workloads/fill_cpu.cpp workloads/regressions.cpp workloads/tensors.cpp)
lockstep_configure_target(lockstep_workloads)
target_include_directories(lockstep_workloads PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/include")
target_compile_definitions(lockstep_workloads PRIVATE LOCKSTEP_HAS_CUDA=$<IF:$<BOOL:${LOCKSTEP_HAS_CUDA}>,true,false>)
target_link_libraries(lockstep_workloads PRIVATE OpenMP::OpenMP_CXX)
if(LOCKSTEP_HAS_CUDA)
  target_sources(lockstep_workloads PRIVATE workloads/fill_gpu.cu workloads/tabulate_gpu.cu)
  # The static runtime lets a program start where there is no driver.
  target_link_libraries(lockstep_workloads PRIVATE CUDA::cudart_static)
endif()

if(LOCKSTEP_BENCHMARKS)
  find_package(benchmark 1.6 REQUIRED)
  add_executable(lockstep_bench main.cpp files.cpp measure.cpp settings.cpp layouts.cpp
    cp/cases.cpp cp/export.cpp cp/timing.cpp gan/tables.cpp gan/timing.cpp
    gbdt/cases.cpp gbdt/export.cpp gbdt/timing.cpp
    gmm/cases.cpp gmm/export.cpp gmm/timing.cpp gru/cases.cpp gru/samples.cpp gru/timing.cpp
    linear/cases.cpp linear/export.cpp linear/timing.cpp)
  lockstep_configure_target(lockstep_bench)
  target_link_libraries(lockstep_bench PRIVATE lockstep::lockstep lockstep_workloads benchmark::benchmark OpenMP::OpenMP_CXX)
endif()
