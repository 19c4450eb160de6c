# The same sources become one module for each instruction set.
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(OpenMP REQUIRED COMPONENTS CXX)
find_package(PkgConfig REQUIRED)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET libhwy-contrib libhwy)

set(flags_avx2 -march=x86-64-v3)
set(flags_avx512 -march=x86-64-v4 -mprefer-vector-width=512)

set(variants ${LOCKSTEP_CPU_VARIANTS})
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set(variants baseline)
endif()

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
# g++ 12 takes the deliberately undefined vectors in its own AVX-512 header, which Eigen uses, for mistakes.
set_source_files_properties(linear/algebra.cpp PROPERTIES
  COMPILE_OPTIONS "$<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>")
foreach(variant IN LISTS variants)
  lockstep_add_backend(${variant} ${sources})
  target_compile_options(lockstep_${variant} PRIVATE ${flags_${variant}})
  # The x86-64 levels leave out these instructions, which Highway would otherwise ask of its AVX targets.
  target_compile_definitions(lockstep_${variant} PRIVATE HWY_DISABLE_PCLMUL_AES HWY_COMPILE_ONLY_STATIC)
  target_compile_definitions(lockstep_${variant} PRIVATE EIGEN_DONT_PARALLELIZE)
  target_link_libraries(lockstep_${variant} PRIVATE Eigen3::Eigen OpenMP::OpenMP_CXX PkgConfig::highway)
endforeach()
