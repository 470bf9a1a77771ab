file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(test_support STATIC ${sources})
preheat_set_warnings(test_support)
target_include_directories(test_support PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_compile_definitions(test_support PUBLIC PREHEAT_TESTS_DIR="${PROJECT_SOURCE_DIR}/tests")
# Optimising the tests would take longer than running them.
target_compile_options(test_support PUBLIC -O0)
target_link_libraries(test_support PUBLIC preheat::preheat GTest::gmock_main rapidcheck
                                   PRIVATE spdlog::spdlog)
if(CMAKE_CXX_FLAGS MATCHES "-fsanitize")
  target_compile_definitions(test_support PUBLIC PREHEAT_SANITIZED)
endif()
