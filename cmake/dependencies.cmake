# What the build takes from the system. Only Jansson is required.
if(NOT CMAKE_SYSTEM_NAME STREQUAL Linux)
    message(FATAL_ERROR "Foothill runs only on Linux, and this is ${CMAKE_SYSTEM_NAME}.")
endif()
find_package(Threads REQUIRED)

set(JANSSON_SONAME libjansson.so.4)
find_path(JANSSON_INCLUDE_DIR jansson.h)
find_library(JANSSON_LIBRARY ${JANSSON_SONAME})
# The core loads the library on demand, so a cross build of the core alone needs only the header.
if(NOT JANSSON_INCLUDE_DIR OR NOT (JANSSON_LIBRARY OR CMAKE_CROSSCOMPILING))
    message(FATAL_ERROR "Foothill needs Jansson, a JSON library. Install libjansson-dev (Debian, Ubuntu) "
                        "or jansson-devel (Fedora, openEuler), or name its prefix in CMAKE_PREFIX_PATH.")
endif()

find_path(DW_INCLUDE_DIR elfutils/libdwfl.h)
find_library(DW_LIBRARY dw)
if(DW_INCLUDE_DIR AND DW_LIBRARY)
    set(DW_FOUND TRUE)
else()
    message(WARNING "elfutils' libdw (libdw-dev) was not found, so this build will show stacks without names.")
endif()

find_path(UCX_INCLUDE_DIR ucp/api/ucp.h)
find_library(UCP_LIBRARY ucp)
find_library(UCS_LIBRARY ucs)
if(UCX_INCLUDE_DIR AND UCP_LIBRARY AND UCS_LIBRARY)
    set(UCX_FOUND TRUE)
else()
    message(WARNING "UCX (libucx-dev) was not found, so this build will refuse to make HCCL communicators.")
endif()
