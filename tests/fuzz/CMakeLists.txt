# The operators' property test, on the most thoroughly sanitized library of this build.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(specimens ${CMAKE_CURRENT_BINARY_DIR}/specimens.c)
add_custom_command(OUTPUT ${specimens} DEPENDS specimens.py ${generator_inputs}
                   COMMAND ${Python3_EXECUTABLE} -m tests.fuzz.specimens ${specimens}
                   WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_source_files_properties(${specimens} PROPERTIES COMPILE_OPTIONS "-O0;-fno-sanitize=all")

add_library(calls STATIC call.c compare.c elements.c layouts.c mutate.c repair.c run.c starve.c
            ${specimens})
target_include_directories(calls PUBLIC .)
# Most of the time would otherwise go into checking the test's own loops.
set_source_files_properties(compare.c elements.c run.c PROPERTIES COMPILE_OPTIONS "-O2;-fno-sanitize=all")

add_executable(fuzz_operators operators.c)
target_link_libraries(fuzz_operators PRIVATE calls)
add_dependencies(runtime_tests fuzz_operators)
add_test(NAME fuzz_operators COMMAND ${launcher} $<TARGET_FILE:fuzz_operators>)

# The copy of the library that has ASan allocates through scarcity.c.
add_library(scarcity SHARED scarcity.c)
target_compile_definitions(scarcity PRIVATE _GNU_SOURCE)
set_target_properties(scarcity PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(calls PUBLIC scarcity)
if(FOOTHILL_SANITIZE)
    target_link_libraries(calls PUBLIC support_plain)
    # More than a million calls, half of them on the generic kernels.
    add_test(NAME fuzz_operators.long CONFIGURATIONS full
             COMMAND ${launcher} $<TARGET_FILE:fuzz_operators> 700 * 0)
    add_test(NAME fuzz_operators.long.generic CONFIGURATIONS full
             COMMAND ${launcher} $<TARGET_FILE:fuzz_operators> 700 * 700)
    set_tests_properties(fuzz_operators.long.generic PROPERTIES ENVIRONMENT FOOTHILL_ISA=generic)
else()
    target_link_libraries(calls PUBLIC support_asan)
    set(wrapped malloc calloc realloc aligned_alloc posix_memalign strdup free tsearch mmap pthread_create)
    list(TRANSFORM wrapped PREPEND LINKER:--wrap=)
    target_link_options(foothill_asan PRIVATE ${wrapped})
    target_link_libraries(foothill_asan PRIVATE scarcity)

    add_library(exhaust STATIC exhaust.c)
    target_link_libraries(exhaust PUBLIC support_asan scarcity)
    function(add_fuzz_test program)
        add_executable(${program} ${program}.c)
        target_link_libraries(${program} PRIVATE ${ARGN})
        add_dependencies(runtime_tests ${program})
        add_test(NAME ${program} COMMAND ${launcher} $<TARGET_FILE:${program}>)
    endfunction()
    add_fuzz_test(parsers support_asan scarcity)
    add_fuzz_test(out_of_memory exhaust)
    add_fuzz_test(out_of_memory_tools exhaust)
    target_include_directories(out_of_memory_tools PRIVATE ${PROJECT_SOURCE_DIR}/src)

    if(UCX_FOUND)
        add_library(scarce_ucx MODULE ${PROJECT_SOURCE_DIR}/src/hccl/ucx/ucx.c)
        target_include_directories(scarce_ucx SYSTEM PRIVATE ${UCX_INCLUDE_DIR})
        target_link_libraries(scarce_ucx PRIVATE internal scarcity ${UCP_LIBRARY} ${UCS_LIBRARY})
        target_link_options(scarce_ucx PRIVATE ${wrapped})
        set_target_properties(scarce_ucx PROPERTIES OUTPUT_NAME foothill_ucx
                              LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
        add_fuzz_test(out_of_memory_hccl exhaust)
        add_dependencies(out_of_memory_hccl scarce_ucx)
        set_tests_properties(out_of_memory_hccl PROPERTIES
                             ENVIRONMENT LD_LIBRARY_PATH=${CMAKE_CURRENT_BINARY_DIR})
    endif()
endif()
