# The toolkit's library names. Each is an ELF filter: a program links against its symbols and
# records its name, as on hardware, and the loader then takes them from libfoothill.so.
file(GLOB filter_sources ${GENERATED}/filters/*.c)
set(TOOLKIT_LIBRARIES "")
foreach(source ${filter_sources})
    get_filename_component(name ${source} NAME_WE)
    add_library(${name} SHARED ${source})
    add_dependencies(${name} foothill)
    target_link_libraries(${name} INTERFACE public_headers)
    target_link_options(${name} PRIVATE LINKER:--filter=libfoothill.so,-z,nodelete)
    set_target_properties(${name} PROPERTIES INSTALL_RPATH "$ORIGIN" BUILD_WITH_INSTALL_RPATH ON)
    list(APPEND TOOLKIT_LIBRARIES ${name})
endforeach()
