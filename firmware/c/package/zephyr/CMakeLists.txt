zephyr_include_directories("${CMAKE_CURRENT_LIST_DIR}/../src")
zephyr_library_import(lenc "${CMAKE_CURRENT_LIST_DIR}/../{{archive}}")
