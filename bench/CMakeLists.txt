add_library(timing SHARED timing.c limits.c peak.c ${GENERATED}/callers.c)
target_include_directories(timing PRIVATE .)
target_compile_definitions(timing PRIVATE _GNU_SOURCE)
target_link_libraries(timing PRIVATE ascendcl nnopbase opapi Threads::Threads)
