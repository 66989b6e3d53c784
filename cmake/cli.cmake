# The commands. They read settings and chip profiles with the library's own code. Only
# foothill ops loads the library, to try dtypes.
add_library(cli OBJECT src/cli/cli.c)
target_link_libraries(cli PUBLIC internal)
target_compile_definitions(cli PUBLIC FOOTHILL_VERSION="${PROJECT_VERSION}")

file(GLOB command_sources CONFIGURE_DEPENDS src/cli/*.c)
list(FILTER command_sources EXCLUDE REGEX "/(cli|npu_smi|symbols)\\.c$")
add_executable(foothill_command ${command_sources} ${GENERATED}/catalog_data.c)
set_target_properties(foothill_command PROPERTIES OUTPUT_NAME foothill
                      INSTALL_RPATH "$ORIGIN/../lib64/foothill" BUILD_WITH_INSTALL_RPATH ON)
target_include_directories(foothill_command SYSTEM PRIVATE ${JANSSON_INCLUDE_DIR})
target_link_libraries(foothill_command PRIVATE cli base ${CMAKE_DL_LIBS}
                      $<$<BOOL:${JANSSON_LIBRARY}>:${JANSSON_LIBRARY}>)
add_dependencies(foothill_command foothill)

# The debug-information reader, which the command loads when it has a stack to show.
if(DW_FOUND)
    add_library(symbols MODULE src/cli/symbols.c)
    add_dependencies(foothill_command symbols)
    target_include_directories(symbols SYSTEM PRIVATE ${DW_INCLUDE_DIR})
    target_link_libraries(symbols PRIVATE internal ${DW_LIBRARY})
    set_target_properties(symbols PROPERTIES PREFIX ""
                          LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/foothill)
    install(TARGETS symbols LIBRARY DESTINATION lib64/foothill)
endif()

add_executable(npu-smi src/cli/npu_smi.c)
target_link_libraries(npu-smi PRIVATE cli base)
