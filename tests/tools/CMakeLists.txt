# Real compilers take minutes, and reach no C++ of ours that the stand-ins in tests/run miss.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  return()
endif()

# In parts, so that they run side by side.
function(preheat_add_tool_tests name expression)
  preheat_add_command_tests(${name})
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT "PYTEST_ADDOPTS=-k '${expression}'")
  set_tests_properties(${name} PROPERTIES TIMEOUT 1800 COST 1000)
endfunction()

preheat_add_tool_tests(tools_oldest_torch "test_torch and oldest")
preheat_add_tool_tests(tools_newest_torch "test_torch and not oldest")
preheat_add_tool_tests(tools_others "not test_torch")
