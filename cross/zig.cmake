# A CMake toolchain that compiles for another system with Zig. `make cross` passes:
#   ZIG            the compiler
#   SYSTEM         a platform, by conda's name for it
#   TARGET_PYTHON  the folder of that platform's Python 3.11, for its headers and import library
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES ZIG SYSTEM TARGET_PYTHON)

# The oldest glibc and macOS are those of the wheels.
if(SYSTEM STREQUAL "linux-aarch64")
  set(CMAKE_SYSTEM_NAME Linux)
  set(target aarch64-linux-gnu.2.28)
  set(NB_SUFFIX .so)
elseif(SYSTEM STREQUAL "osx-arm64")
  set(CMAKE_SYSTEM_NAME Darwin)
  set(target aarch64-macos.11.0)
  set(NB_SUFFIX .so)
  # Zig's linker makes no bundles, and can't read nanobind's list of Python's symbols. So those are
  # left for the loader to find, and with them the C++ library's, which is part of macOS.
  get_property(is_probe GLOBAL PROPERTY IN_TRY_COMPILE)
  if(NOT is_probe)
    cmake_language(DEFER CALL set CMAKE_SHARED_MODULE_CREATE_CXX_FLAGS -shared)
    cmake_language(DEFER CALL set_property TARGET _core
      PROPERTY LINK_OPTIONS -nostdlib++ LINKER:-undefined,dynamic_lookup)
  endif()
elseif(SYSTEM STREQUAL "win-64")
  set(CMAKE_SYSTEM_NAME Windows)
  set(target x86_64-windows-gnu)
  set(NB_SUFFIX .pyd)
endif()

# Unless told otherwise, Zig adds debug information, and UBSan where it doesn't optimise.
# Its C headers also define some macros that Python's define again.
set(CMAKE_CXX_COMPILER
  ${ZIG} c++ -target ${target} -g0 -fno-sanitize=undefined -Wno-macro-redefined)
set(CMAKE_CXX_ARCHIVE_CREATE "\"${ZIG}\" ar qcs <TARGET> <OBJECTS>")
set(CMAKE_CXX_ARCHIVE_FINISH "")

# Zig compiles its C++ library for each new set of flags that it links with, which takes over a
# minute. So CMake's probes mustn't link, and the library is built the quickest way.
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(ENV{CXXFLAGS} -c)
set(CMAKE_CXX_FLAGS "" CACHE STRING "Set, so that only the first probe takes CXXFLAGS")
set(CMAKE_MODULE_LINKER_FLAGS_INIT "-Os -s")

if(SYSTEM STREQUAL "win-64")
  set(Python_INCLUDE_DIR ${TARGET_PYTHON}/include)
  set(Python_LIBRARY ${TARGET_PYTHON}/libs/python311.lib)
else()
  set(Python_INCLUDE_DIR ${TARGET_PYTHON}/include/python3.11)
endif()
