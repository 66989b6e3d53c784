# libfoothill.so: all code and all state.
add_library(internal INTERFACE)
target_link_libraries(internal INTERFACE public_headers Threads::Threads m ${CMAKE_DL_LIBS})
target_include_directories(internal INTERFACE src)
target_compile_definitions(internal INTERFACE _GNU_SOURCE)
target_compile_options(internal INTERFACE -fno-semantic-interposition -fno-plt)
# By default GCC clears and copies small structs with string instructions, which are slow to start.
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    target_compile_options(internal INTERFACE -mstringop-strategy=libcall)
endif()

file(GLOB base_sources CONFIGURE_DEPENDS src/base/*.c src/observe/injection.c)
add_library(base OBJECT ${base_sources} ${GENERATED}/fallible_functions.c)
target_link_libraries(base PUBLIC internal)

file(GLOB operator_sources CONFIGURE_DEPENDS src/steps/*.c src/ops/*/*.c)
file(GLOB entry_sources ${GENERATED}/entries/*.c)
add_library(operators OBJECT ${operator_sources})
add_library(entries OBJECT ${entry_sources})
target_link_libraries(operators PRIVATE internal)
target_link_libraries(entries PRIVATE internal)

file(GLOB core_sources CONFIGURE_DEPENDS src/observe/*.c src/runtime/*.c src/plan/*.c src/kernels/dispatch.c
     src/hccl/*.c src/graph/*.c src/graph/*/*.c ${GENERATED}/node_types.c)
list(REMOVE_ITEM core_sources ${base_sources})
add_library(foothill SHARED ${core_sources})
target_link_libraries(foothill PRIVATE base operators entries)
target_include_directories(foothill PRIVATE ${JANSSON_INCLUDE_DIR})
target_compile_definitions(foothill PRIVATE JANSSON_SONAME="${JANSSON_SONAME}")
# Keeps the source tree's place out of the messages of assert.
target_compile_options(foothill PRIVATE -fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=)
# nodelete: our threads outlive a dlclose.
target_link_options(foothill PRIVATE LINKER:--version-script=${GENERATED}/exports.map,-Bsymbolic,-z,nodelete)
if(NOT FOOTHILL_SANITIZE)
    target_link_options(foothill PRIVATE LINKER:--no-undefined)
endif()
set_target_properties(foothill PROPERTIES LINK_DEPENDS ${GENERATED}/exports.map
                      INSTALL_RPATH "$ORIGIN/foothill" BUILD_WITH_INSTALL_RPATH ON)
