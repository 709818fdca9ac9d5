cmake_minimum_required(VERSION 3.20)
project(guileless LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
option(GUILELESS_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

if(CMAKE_CXX_BYTE_ORDER STREQUAL "BIG_ENDIAN")
  message(FATAL_ERROR "guileless reads words eight bytes at a time and needs a little-endian machine")
endif()

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(Threads REQUIRED)
find_package(nanobind CONFIG REQUIRED)

nanobind_add_module(_core NOMINSIZE
  core/bindings.cpp core/cells.cpp core/count.cpp core/encode.cpp core/postings.cpp core/sums.cpp
  core/descent.cpp core/linear_bindings.cpp core/sparse.cpp
  core/feature_table.cpp core/predict.cpp core/predict_bindings.cpp
  core/near_copies.cpp core/near_copy_bindings.cpp core/softmax.cpp core/softmax_bindings.cpp)
target_link_libraries(_core PRIVATE Threads::Threads)

# Fused multiply-adds would make the last bit of a sum depend on the processor.
if(MSVC)
  # Without /permissive-, MSVC parses templates and lambdas by its own old rules. It ignores GCC's
  # pragmas and attributes, and needn't say so.
  target_compile_options(_core PRIVATE /fp:precise /permissive- /utf-8 /wd4068 /wd5030)
else()
  target_compile_options(_core PRIVATE -Wall -Wextra -ffp-contract=off
    $<$<CXX_COMPILER_ID:Clang,AppleClang>:-Wno-bitwise-instead-of-logical>)
endif()
if(GUILELESS_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
  target_compile_options(_core PRIVATE ${sanitizers} -g -D_GLIBCXX_ASSERTIONS)
  target_link_options(_core PRIVATE ${sanitizers})
endif()

install(TARGETS _core LIBRARY DESTINATION guileless)
