find_package(GTest REQUIRED CONFIG)
find_package(rapidcheck REQUIRED)
find_program(PYTEST NAMES pytest-3 pytest REQUIRED)

# Builds the given files, or else the folder's tests, into one GoogleTest program, `NAME_test`.
function(preheat_add_unit_tests name)
  file(GLOB sources CONFIGURE_DEPENDS *_test.cpp)
  if(ARGN)
    set(sources ${ARGN})
  endif()
  preheat_add_program(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "RC_PARAMS=seed=2027" TIMEOUT 900)
endfunction()

# Runs the folder's test_*.py files, with any further arguments for pytest. They find the built
# programs through PREHEAT_BUILD_DIR.
function(preheat_add_command_tests name)
  add_test(NAME ${name} COMMAND ${PYTEST} -q ${CMAKE_CURRENT_SOURCE_DIR} ${ARGN})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "PREHEAT_BUILD_DIR=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1"
    TIMEOUT 900)
endfunction()

preheat_add_subdirectories()
