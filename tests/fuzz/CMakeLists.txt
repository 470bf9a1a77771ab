if(NOT TARGET preheat::remote)
  return()
endif()

# Only the fuzz preset can link it. Elsewhere it gives clang-tidy a compile command.
preheat_add_program(fuzz_parsers EXCLUDE_FROM_ALL parsers.cpp remote_parsers.cpp)
target_include_directories(fuzz_parsers PRIVATE ${PROJECT_SOURCE_DIR}/tests ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fuzz_parsers PRIVATE preheat::remote)
target_link_options(fuzz_parsers PRIVATE -fsanitize=fuzzer)
