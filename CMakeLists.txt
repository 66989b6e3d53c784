cmake_minimum_required(VERSION 3.22)
project(Foothill VERSION 0.1.0 LANGUAGES C)

set(FOOTHILL_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")
option(FOOTHILL_WERROR "Make warnings errors" OFF)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2 -g1")
set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${FOOTHILL_WERROR}>:-Werror>)
if(FOOTHILL_SANITIZE)
    add_compile_options(-fsanitize=${FOOTHILL_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=${FOOTHILL_SANITIZE})
endif()

# Binaries are built where they lie in an installation, with the same relative search paths.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib64)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/generate.cmake)
include(cmake/core.cmake)
include(cmake/kernels.cmake)
include(cmake/libraries.cmake)
include(cmake/install.cmake)
add_subdirectory(bench EXCLUDE_FROM_ALL)
