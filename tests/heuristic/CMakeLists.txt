preheat_add_unit_tests(heuristic)
preheat_add_command_tests(heuristic_cli)

# A program for the tests that share a log with other processes.
preheat_add_program(log_appender log_appender.cpp)
target_compile_options(log_appender PRIVATE -O0)
