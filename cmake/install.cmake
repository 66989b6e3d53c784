# The installation: the toolkit's layout, with no symlink and no absolute path in it.
install(TARGETS foothill ${TOOLKIT_LIBRARIES} LIBRARY DESTINATION lib64)
install(TARGETS foothill_command npu-smi RUNTIME DESTINATION bin)
install(DIRECTORY include/ ${GENERATED}/include/ DESTINATION include)
install(DIRECTORY packaging/suppressions/ DESTINATION share/foothill)
# Newer programs look for the graph operators' classes in the first, and older ones in the second.
foreach(directory opp/built-in/op_proto/inc opp/op_proto/built-in/inc)
    install(DIRECTORY ${GENERATED}/op_proto/ DESTINATION ${directory})
endforeach()
install(FILES packaging/set_env.sh DESTINATION .)
foreach(directory opp runtime compiler)
    install(FILES packaging/placeholder.txt DESTINATION ${directory} RENAME README)
endforeach()

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS src/base/chip.h)
file(STRINGS src/base/chip.h line REGEX "^#define TOOLKIT_VERSION ")
string(REGEX MATCH "[0-9.]+" TOOLKIT_VERSION "${line}")

list(JOIN TOOLKIT_LIBRARIES " " TOOLKIT_LIBRARY_NAMES)
set(packaging ${PROJECT_BINARY_DIR}/packaging)
foreach(name ascend_toolkit_install.info foothill.pc FoothillConfig.cmake)
    configure_file(packaging/${name}.in ${packaging}/${name} @ONLY)
endforeach()
include(CMakePackageConfigHelpers)
write_basic_package_version_file(${packaging}/FoothillConfigVersion.cmake COMPATIBILITY SameMinorVersion)

# Under share/, because Debian's CMake does not look for packages under lib64/.
install(FILES ${packaging}/ascend_toolkit_install.info DESTINATION .)
install(FILES ${packaging}/foothill.pc DESTINATION share/pkgconfig)
install(FILES ${packaging}/FoothillConfig.cmake ${packaging}/FoothillConfigVersion.cmake
        DESTINATION share/cmake/Foothill)

# A private copy of Jansson lets the tree move to a machine that has none.
find_file(JANSSON_NOTICE NAMES copyright LICENSE NO_DEFAULT_PATH PATHS ${JANSSON_INCLUDE_DIR}/../share
          PATH_SUFFIXES doc/libjansson4 licenses/jansson licenses/libjansson4 doc/jansson)
if(JANSSON_LIBRARY AND JANSSON_NOTICE)
    file(REAL_PATH ${JANSSON_LIBRARY} library)
    file(REAL_PATH ${JANSSON_NOTICE} notice)
    install(FILES ${library} DESTINATION lib64/foothill RENAME ${JANSSON_SONAME})
    install(FILES ${notice} DESTINATION lib64/foothill RENAME LICENSE.jansson)
else()
    message(WARNING "Jansson's licence notice was not found (set JANSSON_NOTICE), so an installation "
                    "will not carry ${JANSSON_SONAME}, and will need the system's.")
endif()

# For tests and benchmarks, `cmake --install BUILD --component python --prefix DIR` lays out
# DIR/foothill as a wheel does.
install(DIRECTORY python/foothill DESTINATION . COMPONENT python EXCLUDE_FROM_ALL PATTERN __pycache__ EXCLUDE)
install(CODE [[execute_process(COMMAND "${CMAKE_COMMAND}" --install "${CMAKE_CURRENT_LIST_DIR}"
                   --prefix "${CMAKE_INSTALL_PREFIX}/foothill/toolkit" COMMAND_ERROR_IS_FATAL ANY)]]
        COMPONENT python EXCLUDE_FROM_ALL)
