preheat_add_example(operator_cache)
target_link_libraries(example_operator_cache PRIVATE example_cpp_compiler)
set_tests_properties(example_operator_cache PROPERTIES PASS_REGULAR_EXPRESSION
  "tuned\n[^\n]*tuned\n[^\n]*database\n[^\n]*database\n$")
