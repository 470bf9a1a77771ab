# Builds NAME.cpp or NAME.c as `example_NAME`. ctest runs it on a cache folder of its own.
function(preheat_add_example name)
  file(GLOB source ${name}.c ${name}.cpp)
  preheat_add_program(example_${name} ${source})
  set_target_properties(example_${name} PROPERTIES
    OUTPUT_NAME ${name}
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
  add_test(NAME example_${name}
           COMMAND ${PROJECT_SOURCE_DIR}/scripts/in-scratch $<TARGET_FILE:example_${name}>)
endfunction()

preheat_add_subdirectories()
