# Builds each .c file here as a program, against the installation that ASCEND_HOME_PATH names.
# An example that needs settings lists them in its first comment: "Environment: FOOTHILL_DEVICES=2".
cmake_minimum_required(VERSION 3.22)
project(AscendExamples LANGUAGES C)

set(ASCEND_HOME_PATH "$ENV{ASCEND_HOME_PATH}" CACHE PATH "The root of the installation")
if(NOT EXISTS "${ASCEND_HOME_PATH}/include/acl/acl.h")
    set(given "${ASCEND_HOME_PATH}")
    unset(ASCEND_HOME_PATH CACHE)
    message(FATAL_ERROR "ASCEND_HOME_PATH is \"${given}\", which has no include/acl/acl.h. "
                        "Source an installation's set_env.sh first.")
endif()

set(CMAKE_C_STANDARD 11)
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
    get_filename_component(name "${source}" NAME_WE)
    add_executable(${name} "${source}")
    target_compile_options(${name} PRIVATE -Wall -Wextra -pedantic)
    target_include_directories(${name} PRIVATE "${ASCEND_HOME_PATH}/include")
    target_link_directories(${name} PRIVATE "${ASCEND_HOME_PATH}/lib64")
    target_link_libraries(${name} PRIVATE ascendcl nnopbase opapi hccl hcomm m)
endforeach()
