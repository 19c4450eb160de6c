# Turns CUDA on as LOCKSTEP_CUDA asks, and sets LOCKSTEP_HAS_CUDA.

set(LOCKSTEP_HAS_CUDA OFF)
if(NOT LOCKSTEP_CUDA)
  return()
endif()

find_program(CMAKE_CUDA_COMPILER nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
if(NOT CMAKE_CUDA_COMPILER)
  if(NOT LOCKSTEP_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "LOCKSTEP_CUDA is ${LOCKSTEP_CUDA}, but there is no nvcc. Install CUDA 12.4 or newer.")
  endif()
  message(STATUS "lockstep: no nvcc, so no CUDA backend")
  return()
endif()

# Build for the GPUs that are present, and for Hopper where there is none. Hopper's own instructions need 90a.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader OUTPUT_VARIABLE present ERROR_QUIET)
  string(REGEX MATCHALL "[0-9]+\\.[0-9]" present "${present}")
  if(NOT present)
    set(present 9.0)
  endif()
  list(TRANSFORM present REPLACE "^9\\.0$" "90a")
  list(TRANSFORM present REPLACE "\\." "")
  list(REMOVE_DUPLICATES present)
  set(CMAKE_CUDA_ARCHITECTURES ${present})
endif()

enable_language(CUDA)
# CMake 3.25.1 does not know nvcc's switch for C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
# Loops inside CUDA graphs came with 12.4.
find_package(CUDAToolkit 12.4 REQUIRED)
set(LOCKSTEP_HAS_CUDA ON)
