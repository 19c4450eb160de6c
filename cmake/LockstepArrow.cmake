# Defines lockstep_arrow: Apache Arrow and Parquet from the system, or else from a pyarrow wheel,
# which ships the C++ libraries and their headers.

set(LOCKSTEP_PYARROW_DIR "" CACHE PATH "A wheel's pyarrow folder, for where the system has no Arrow")
set(oldest_arrow 21)

add_library(lockstep_arrow INTERFACE IMPORTED GLOBAL)

find_package(Arrow CONFIG QUIET)
if(Arrow_FOUND AND Arrow_VERSION VERSION_GREATER_EQUAL oldest_arrow)
  find_package(Parquet CONFIG QUIET HINTS "${Arrow_DIR}/../Parquet")
  if(Parquet_FOUND)
    target_link_libraries(lockstep_arrow INTERFACE Arrow::arrow_shared Parquet::parquet_shared)
    return()
  endif()
endif()

set(wheel "${LOCKSTEP_PYARROW_DIR}")
if(NOT wheel)
  file(GLOB wheels "${PROJECT_SOURCE_DIR}/build/venv/lib/python3*/site-packages/pyarrow")
  list(POP_BACK wheels wheel)
endif()
file(GLOB arrow_library "${wheel}/libarrow.so.*00")
file(GLOB parquet_library "${wheel}/libparquet.so.*00")
if(NOT wheel OR NOT arrow_library OR NOT parquet_library)
  message(FATAL_ERROR
    "The file readers and the tool need Apache Arrow ${oldest_arrow} or newer, and none was found. Do one of these:\n"
    "  run ./dev build, which installs the pyarrow wheel into build/venv\n"
    "  install libarrow-dev and libparquet-dev: https://arrow.apache.org/install/\n"
    "  pass -DLOCKSTEP_PYARROW_DIR=<site-packages>/pyarrow\n"
    "  pass -DLOCKSTEP_IO=OFF to build the library alone\n")
endif()

message(STATUS "lockstep: Arrow from ${wheel}")
target_include_directories(lockstep_arrow SYSTEM INTERFACE "${wheel}/include")
target_link_libraries(lockstep_arrow INTERFACE "${parquet_library}" "${arrow_library}")
