# The installation: the toolkit's layout, with no symlink and no absolute path in it.
install(TARGETS foothill ${TOOLKIT_LIBRARIES} LIBRARY DESTINATION lib64)
install(DIRECTORY include/ ${GENERATED}/include/ DESTINATION include)
