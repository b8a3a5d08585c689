# Use with: add_subdirectory(lenc), then target_link_libraries(app PRIVATE lenc::lenc)
add_library(lenc::lenc STATIC IMPORTED GLOBAL)
set_target_properties(lenc::lenc PROPERTIES
  IMPORTED_LOCATION "${CMAKE_CURRENT_LIST_DIR}/{{archive}}"
  INTERFACE_INCLUDE_DIRECTORIES "${CMAKE_CURRENT_LIST_DIR}/src")
if(CMAKE_SYSTEM_NAME STREQUAL "Generic" AND CMAKE_C_COMPILER_ID MATCHES "^(GNU|Clang)$")
  # The archive also holds Rust's arithmetic routines, of which the encoder needs few.
  target_link_options(lenc::lenc INTERFACE "LINKER:--gc-sections")
endif()
