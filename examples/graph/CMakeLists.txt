# Builds each .cpp file here as a program, against the installation that ASCEND_HOME_PATH names.
cmake_minimum_required(VERSION 3.22)
project(AscendGraphExamples LANGUAGES CXX)

set(ASCEND_HOME_PATH "$ENV{ASCEND_HOME_PATH}" CACHE PATH "The root of the installation")
if(NOT EXISTS "${ASCEND_HOME_PATH}/include/ge/ge_api.h")
    set(given "${ASCEND_HOME_PATH}")
    unset(ASCEND_HOME_PATH CACHE)
    message(FATAL_ERROR "ASCEND_HOME_PATH is \"${given}\", which has no include/ge/ge_api.h. "
                        "Source an installation's set_env.sh first.")
endif()

set(CMAKE_CXX_STANDARD 11)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
    get_filename_component(name "${source}" NAME_WE)
    add_executable(${name} "${source}")
    # The toolkit's libraries need the old std::string. Foothill takes either.
    target_compile_definitions(${name} PRIVATE _GLIBCXX_USE_CXX11_ABI=0)
    target_compile_options(${name} PRIVATE -Wall -Wextra -pedantic)
    target_include_directories(${name} PRIVATE "${ASCEND_HOME_PATH}/include"
                               "${ASCEND_HOME_PATH}/opp/built-in/op_proto/inc")
    target_link_directories(${name} PRIVATE "${ASCEND_HOME_PATH}/lib64")
    target_link_libraries(${name} PRIVATE graph graph_base ge_runner ge_compiler)
endforeach()
