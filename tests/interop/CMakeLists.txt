preheat_add_unit_tests(interop)
preheat_add_command_tests(interop_cli)

# PyTorch's compiles take a minute, and reach no code of ours that the other tests miss.
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  set_property(TEST interop_cli APPEND PROPERTY ENVIRONMENT
               "PYTEST_ADDOPTS=--ignore-glob=*/test_real_tools.py")
endif()
