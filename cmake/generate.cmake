# The generator runs while configuring, which CMake repeats when a table or a header changes.
find_package(Python3 3.10 REQUIRED COMPONENTS Interpreter)
set(GENERATED ${PROJECT_BINARY_DIR}/generated)

file(GLOB generator_inputs CONFIGURE_DEPENDS src/ops/*/*.ops src/ops/*/*.h include/*/*.h tools/generate/*.py
     tools/generate/*.h examples/example.h src/graph/operators/*.nodes)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${generator_inputs})
execute_process(COMMAND ${Python3_EXECUTABLE} -m tools.generate ${GENERATED}
                WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} COMMAND_ERROR_IS_FATAL ANY)

add_library(public_headers INTERFACE)
target_include_directories(public_headers INTERFACE ${PROJECT_SOURCE_DIR}/include ${GENERATED}/include)
