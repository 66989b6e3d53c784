# The commands. They read settings and chip profiles with the library's own code, but never load it.
add_library(cli OBJECT src/cli/cli.c)
target_link_libraries(cli PUBLIC internal)
target_compile_definitions(cli PUBLIC FOOTHILL_VERSION="${PROJECT_VERSION}")

add_executable(foothill_command src/cli/main.c src/cli/run.c src/cli/info.c src/cli/ops.c
               src/cli/catalog.c ${GENERATED}/catalog_data.c)
set_target_properties(foothill_command PROPERTIES OUTPUT_NAME foothill)
target_link_libraries(foothill_command PRIVATE cli base)

add_executable(npu-smi src/cli/npu_smi.c)
target_link_libraries(npu-smi PRIVATE cli base)
