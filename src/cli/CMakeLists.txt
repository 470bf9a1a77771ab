find_package(CLI11 2.1 REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(preheat_cli ${sources})
preheat_set_warnings(preheat_cli)
preheat_link_with_internals(preheat_cli preheat)
set_target_properties(preheat_cli PROPERTIES
  OUTPUT_NAME preheat
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_compile_definitions(preheat_cli PRIVATE PREHEAT_VERSION="${PROJECT_VERSION}")
target_link_libraries(preheat_cli PRIVATE CLI11::CLI11)
if(TARGET preheat::remote)
  preheat_link_with_internals(preheat_cli preheat_remote)
  target_compile_definitions(preheat_cli PRIVATE PREHEAT_HAS_REMOTE)
endif()
