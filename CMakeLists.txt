cmake_minimum_required(VERSION 3.20)

file(STRINGS include/tauto.h version_line REGEX "define TAUTO_VERSION")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(tauto VERSION ${version} LANGUAGES C)

option(TAUTO_CUDA "Build the CUDA module, with nvcc" OFF)
option(TAUTO_TESTS "Build the C tests" OFF)
option(TAUTO_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(TAUTO_WERROR "Treat warnings as errors" OFF)
option(TAUTO_CORE_ONLY "Build only what needs no outside library, to cross-compile the kernel tests" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_FLAGS_RELEASE -O2)
set(CMAKE_CXX_FLAGS_RELEASE -O2)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Contraction would make the bits depend on the compiler and the instruction set.
add_compile_options(-ffp-contract=off -fno-math-errno -Wall -Wextra -Wshadow -Wconversion -Wvla
                    $<$<COMPILE_LANGUAGE:C>:-Wmissing-prototypes> -Wno-sign-conversion -Wno-unused-parameter
                    -Wno-missing-field-initializers)
add_compile_definitions(_GNU_SOURCE)
if(TAUTO_WERROR)
  add_compile_options(-Werror)
endif()
if(TAUTO_SANITIZE)
  add_compile_options(-fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
                      -fno-omit-frame-pointer -O1 -g1)
  add_link_options(-fsanitize=address,undefined)
endif()

include(cmake/core.cmake)
if(NOT TAUTO_CORE_ONLY)
  include(cmake/formats.cmake)
  include(cmake/product.cmake)
endif()
if(TAUTO_TESTS)
  enable_testing()
  include(cmake/tests.cmake)
endif()
if(NOT TAUTO_CORE_ONLY)
  include(cmake/cuda.cmake)
endif()
