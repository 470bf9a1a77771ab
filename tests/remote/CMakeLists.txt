if(NOT TARGET preheat::remote)
  return()
endif()

preheat_add_unit_tests(remote)
target_include_directories(remote_test PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(remote_test PRIVATE preheat::remote)
# test_servers.py starts each server, and runs the rest against it.
set_property(TEST remote APPEND PROPERTY ENVIRONMENT "GTEST_FILTER=-OnServer*")
# A forked child starts an upload thread of its own, and can never join its parent's.
set_property(TEST remote APPEND PROPERTY ENVIRONMENT
             "TSAN_OPTIONS=die_after_fork=0:report_thread_leaks=0")

preheat_add_program(rank rank.cpp)
target_link_libraries(rank PRIVATE preheat::remote)
target_compile_options(rank PRIVATE -O0)

preheat_add_command_tests(remote_servers)
