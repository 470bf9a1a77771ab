# These build other projects, which have no sanitizer's run-time library.
if(PREHEAT_INSTALL AND NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  preheat_add_command_tests(package)
endif()

# Never built here: it gives clang-tidy the consumer's compile commands.
preheat_add_program(package_consumer EXCLUDE_FROM_ALL consumer/app.cpp consumer/compiler.cpp)
set_target_properties(package_consumer PROPERTIES UNITY_BUILD OFF)
