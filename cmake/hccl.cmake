# The transport of HCCL, which the core loads with the first communicator.
if(NOT UCX_FOUND)
    return()
endif()

add_library(foothill_ucx MODULE src/hccl/ucx/ucx.c)
target_include_directories(foothill_ucx SYSTEM PRIVATE ${UCX_INCLUDE_DIR})
target_link_libraries(foothill_ucx PRIVATE internal ${UCP_LIBRARY} ${UCS_LIBRARY})
set_target_properties(foothill_ucx PROPERTIES C_VISIBILITY_PRESET hidden
                      LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/foothill)
install(TARGETS foothill_ucx LIBRARY DESTINATION lib64/foothill)
