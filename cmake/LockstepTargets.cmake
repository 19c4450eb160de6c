# What every target of the project has in common. Nothing here reaches a parent project.

function(lockstep_configure_target target)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src")
  set_target_properties(${target} PROPERTIES
    CXX_STANDARD 20
    CUDA_STANDARD 20
    CXX_STANDARD_REQUIRED ON
    CXX_EXTENSIONS OFF
    CXX_VISIBILITY_PRESET hidden
    CUDA_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    POSITION_INDEPENDENT_CODE ON
    BUILD_RPATH_USE_ORIGIN ON
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin"
    LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/lib")

  # Backends agree only while each floating-point operation is rounded on its own, as IEEE 754 says.
  set(cxx_flags -fno-fast-math -ffp-contract=off -fno-math-errno -fno-trapping-math -Wall -Wextra)
  set(cuda_flags --expt-relaxed-constexpr --fmad=false --ftz=false --prec-div=true --prec-sqrt=true)
  # A project that names no build type would otherwise get kernels many times too slow.
  if(NOT CMAKE_CXX_FLAGS MATCHES "(^| )-O")
    list(APPEND cxx_flags "$<$<CONFIG:>:-O3>")
  endif()
  if(LOCKSTEP_WERROR)
    list(APPEND cxx_flags -Werror)
    list(APPEND cuda_flags --Werror=all-warnings)
  endif()
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:${cxx_flags}>" "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")
endfunction()

# A backend is a module that the core library loads on first use. Linking it with no undefined
# symbol makes a missing kernel fail the build.
function(lockstep_add_backend name)
  add_library(lockstep_${name} MODULE ${ARGN})
  lockstep_configure_target(lockstep_${name})
  target_link_options(lockstep_${name} PRIVATE
    "LINKER:--no-undefined" "LINKER:--version-script=${PROJECT_SOURCE_DIR}/cmake/backend.map")
  add_dependencies(lockstep_backends lockstep_${name})
endfunction()
