preheat_add_example(regional_compile)
target_link_libraries(example_regional_compile PRIVATE example_cpp_compiler)
set_tests_properties(example_regional_compile PROPERTIES PASS_REGULAR_EXPRESSION
  "with regions: [^\n]* 1 compiled[^\n]*\n[^\n]* 0 compiled[^\n]*\nthe results are equal\n$")
