# The runtime is linked statically and finds the driver by itself, so the module loads on any machine.
find_package(OpenMP REQUIRED COMPONENTS CXX)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp *.cu)
lockstep_add_backend(cuda ${sources})
target_include_directories(lockstep_cuda PRIVATE "${PROJECT_SOURCE_DIR}")
target_link_libraries(lockstep_cuda PRIVATE CUDA::cudart_static OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
# Where it looks for cuBLAS and cuSOLVER, after LD_LIBRARY_PATH.
set_target_properties(lockstep_cuda PROPERTIES BUILD_RPATH "${CUDAToolkit_LIBRARY_DIR}")
