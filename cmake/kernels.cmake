# Every kernel source is compiled once for each ISA, and the map kernels for each lane type too.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(all_isas generic avx2 avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    set(all_isas generic neon)
else()
    set(all_isas generic)
endif()
set(FOOTHILL_ISAS "${all_isas}" CACHE STRING "ISAs to build kernels for; generic is required")
set(unknown_isas ${FOOTHILL_ISAS})
list(REMOVE_ITEM unknown_isas ${all_isas})
if(unknown_isas OR NOT generic IN_LIST FOOTHILL_ISAS)
    message(FATAL_ERROR "FOOTHILL_ISAS is \"${FOOTHILL_ISAS}\", but must hold generic, and only names "
                        "from \"${all_isas}\".")
endif()

set(flags_avx2 -mavx2 -mfma -mf16c -mtune=haswell)
set(flags_avx512 -mavx512f -mavx512bw -mavx512dq -mavx512vl -mfma -mf16c)
# Scheduling before registers are allocated hoists loads, and so spills GEMM's tile in every step.
set(flags_neon $<$<C_COMPILER_ID:GNU>:-fno-schedule-insns>)
if(FOOTHILL_EMULATE_AVX512)
    set(flags_avx512 ${flags_avx2} -Wno-psabi -isystem${PROJECT_SOURCE_DIR}/tests/emulation/avx512)
    target_compile_definitions(base PRIVATE AVX512_IS_EMULATED)
endif()
set(kernel_flags -ffp-contract=off -fno-math-errno -fno-trapping-math -fwrapv
    $<$<C_COMPILER_ID:GNU>:-fvect-cost-model=dynamic -fno-tree-loop-distribute-patterns>)
# GCC takes six times as long over kernels with every check inlined. ASan sees a bad pointer's use.
if(FOOTHILL_SANITIZE MATCHES address AND CMAKE_C_COMPILER_ID STREQUAL GNU)
    list(APPEND kernel_flags -O1 --param=asan-instrumentation-with-call-threshold=0
         -fno-sanitize-address-use-after-scope
         -fno-sanitize=null,alignment,pointer-overflow,object-size,nonnull-attribute)
endif()

file(GLOB_RECURSE kernel_sources CONFIGURE_DEPENDS src/kernels/*.c)
list(REMOVE_ITEM kernel_sources ${PROJECT_SOURCE_DIR}/src/kernels/dispatch.c)

# GCC otherwise emits one exponential's long chain after another, which fills the CPU's queues.
set_source_files_properties(src/kernels/rows/softmax.c src/kernels/channels/softmax.c
    src/kernels/attention/many_rows.c src/kernels/attention/backward.c PROPERTIES
    COMPILE_OPTIONS "$<$<C_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")

# A source names its lane types in a line such as "/* Lanes: f32 f64 */".
set(lanes "")
foreach(source ${kernel_sources})
    file(STRINGS ${source} line REGEX "^/\\* Lanes: .* \\*/$")
    string(REGEX MATCHALL "[fiu][0-9]+" source_lanes "${line}")
    if(NOT source_lanes)
        set(source_lanes any)
    endif()
    foreach(lane ${source_lanes})
        list(APPEND lanes ${lane})
        list(APPEND sources_${lane} ${source})
    endforeach()
endforeach()
list(REMOVE_DUPLICATES lanes)

foreach(isa ${FOOTHILL_ISAS})
    target_compile_definitions(base PUBLIC BUILT_FOR_${isa})
    foreach(lane ${lanes})
        set(target kernels_${isa}_${lane})
        add_library(${target} OBJECT ${sources_${lane}})
        target_link_libraries(${target} PRIVATE internal)
        target_compile_definitions(${target} PRIVATE ISA_NAME=${isa} ISA_IS_${isa} LANE_NAME=${lane} LANE_IS_${lane})
        target_compile_options(${target} PRIVATE ${kernel_flags} ${flags_${isa}})
        target_link_libraries(foothill PRIVATE ${target})
    endforeach()
endforeach()
