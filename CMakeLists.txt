cmake_minimum_required(VERSION 3.20)
project(tauboltz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

find_package(Python REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
find_package(Threads REQUIRED)

# The system's Eigen first; the build requirement cmeel-eigen serves where there is none.
find_path(EIGEN_HEADERS Eigen/Core PATH_SUFFIXES eigen3)
if(NOT EIGEN_HEADERS)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c
      "from importlib.metadata import distribution as d; print(d('cmeel-eigen').locate_file(''))"
    OUTPUT_VARIABLE site OUTPUT_STRIP_TRAILING_WHITESPACE)
  find_path(EIGEN_HEADERS Eigen/Core PATHS "${site}/cmeel.prefix/include/eigen3" REQUIRED)
endif()
message(STATUS "Eigen: ${EIGEN_HEADERS}")

include_directories(cpp)
include_directories(SYSTEM "${EIGEN_HEADERS}")
add_compile_definitions(EIGEN_FAST_MATH=0 EIGEN_DONT_PARALLELIZE)
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -fno-math-errno)

file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/*.cpp)
file(GLOB engine_sources CONFIGURE_DEPENDS cpp/*/*.cpp)
list(FILTER engine_sources EXCLUDE REGEX "/bindings/[^/]*$|/simd/kernels.cpp$")
add_library(engine OBJECT ${engine_sources})
target_precompile_headers(engine PRIVATE cpp/models/model.hpp)

pybind11_add_module(_engine NO_EXTRAS ${binding_sources})
target_compile_options(_engine PRIVATE $<$<CONFIG:Release>:-O1>)  # Glue: quick to build matters.
target_precompile_headers(_engine PRIVATE cpp/bindings/common.hpp)
target_link_libraries(_engine PRIVATE engine Threads::Threads)

# One copy of the kernels for each instruction set. All else is built for the baseline.
function(add_kernels name)
  add_library(kernels_${name} OBJECT cpp/simd/kernels.cpp)
  target_compile_definitions(kernels_${name} PRIVATE TAUBOLTZ_TABLE=${name})
  target_compile_options(kernels_${name} PRIVATE -ffp-contract=fast ${ARGN})
  target_link_libraries(_engine PRIVATE kernels_${name})
endfunction()

include(CheckCXXSourceCompiles)
check_cxx_source_compiles("int main() { return __x86_64__; }" targets_x86_64)
check_cxx_source_compiles("int main() { return __aarch64__; }" targets_aarch64)
if(targets_x86_64)
  set(avx2 -mavx2 -mfma -mbmi -mbmi2)
  add_kernels(baseline)
  add_kernels(avx2 ${avx2})
  add_kernels(avx512 ${avx2} -mavx512f -mavx512dq -mavx512bw -mavx512vl)
elseif(targets_aarch64)
  add_kernels(neon)
else()
  add_kernels(baseline)
endif()

install(TARGETS _engine LIBRARY DESTINATION tauboltz)
