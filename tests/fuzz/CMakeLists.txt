# Only the fuzz preset can link it. Elsewhere it gives clang-tidy a compile command.
preheat_add_program(fuzz_parsers EXCLUDE_FROM_ALL parsers.cpp)
target_include_directories(fuzz_parsers PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_options(fuzz_parsers PRIVATE -fsanitize=fuzzer)
