preheat_add_example(engine_cache)
target_link_libraries(example_engine_cache PRIVATE example_cpp_compiler)
set_tests_properties(example_engine_cache PROPERTIES PASS_REGULAR_EXPRESSION
  "built\n[^\n]*hit\n[^\n]*refitted\n[^\n]*built\nthe store holds 2 engines\n$")
