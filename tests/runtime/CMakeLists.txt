# Each file but support.c is a test program. The target runtime_tests builds them for the library
# as it is installed, and for two copies of it with sanitizers.
find_library(CMOCKA_LIBRARY cmocka REQUIRED)
file(GLOB test_sources CONFIGURE_DEPENDS *.c)
list(FILTER test_sources EXCLUDE REGEX "/(support|large)\\.c$")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_target(runtime_tests)

# Older sanitizer runtimes cannot start under the wider address randomisation of newer kernels.
execute_process(COMMAND setarch -R true RESULT_VARIABLE setarch_failed OUTPUT_QUIET ERROR_QUIET)
if(NOT setarch_failed)
    set(launcher setarch -R)
endif()

function(add_test_programs variant)
    add_library(support_${variant} STATIC support.c)
    target_link_libraries(support_${variant} PUBLIC ${ARGN} ${CMOCKA_LIBRARY} Threads::Threads m)
    target_compile_definitions(support_${variant} PUBLIC _GNU_SOURCE)
    target_compile_options(support_${variant} PUBLIC -O0)
    foreach(source ${test_sources})
        get_filename_component(topic ${source} NAME_WE)
        add_executable(${topic}_${variant} ${source})
        target_link_libraries(${topic}_${variant} PRIVATE support_${variant})
        add_dependencies(runtime_tests ${topic}_${variant})
        foreach(threads 1 2 5)
            set(name ${topic}.${variant}.threads_${threads})
            add_test(NAME ${name} COMMAND ${launcher} $<TARGET_FILE:${topic}_${variant}>)
            set_tests_properties(${name} PROPERTIES ENVIRONMENT "FOOTHILL_THREADS=${threads};TSAN_OPTIONS=atexit_sleep_ms=0")
        endforeach()
    endforeach()
endfunction()

# Compiles the runtime and the plan layer again, and takes operators and kernels as they are:
# those are most of the code, and `make test-full` instruments them.
function(add_sanitized_programs variant sanitizers)
    set(library foothill_${variant})
    get_target_property(objects foothill LINK_LIBRARIES)
    list(REMOVE_ITEM objects base)
    add_library(${library} SHARED $<TARGET_PROPERTY:base,SOURCES> ${core_sources})
    target_link_libraries(${library} PRIVATE ${objects} internal PUBLIC public_headers)
    target_include_directories(${library} PRIVATE $<TARGET_PROPERTY:foothill,INCLUDE_DIRECTORIES>)
    target_compile_definitions(${library} PRIVATE $<TARGET_PROPERTY:foothill,COMPILE_DEFINITIONS>)
    target_compile_options(${library} PRIVATE -Og PUBLIC -fsanitize=${sanitizers} -fno-sanitize-recover=all)
    target_link_options(${library} PUBLIC -fsanitize=${sanitizers}
                        PRIVATE LINKER:--version-script=${GENERATED}/exports.map,-Bsymbolic)
    add_test_programs(${variant} ${library})
endfunction()

add_test_programs(plain ascendcl nnopbase opapi acl_op_compiler graph ge_runner foothill)
add_executable(large large.c)
target_link_libraries(large PRIVATE support_plain)
add_dependencies(runtime_tests large)
add_test(NAME large CONFIGURATIONS full COMMAND large)

if(NOT FOOTHILL_SANITIZE)
    add_sanitized_programs(asan address,undefined)
    add_sanitized_programs(tsan thread)
endif()
