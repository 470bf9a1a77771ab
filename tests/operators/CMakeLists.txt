preheat_add_unit_tests(operators)

# Libraries that differ only in their answer. dlclose cannot unload the first, so its path lingers.
foreach(answer 1 2)
  add_library(answer_${answer} MODULE answer.cpp)
  target_compile_definitions(answer_${answer} PRIVATE ANSWER=${answer})
  target_compile_definitions(operators_test PRIVATE ANSWER_${answer}="$<TARGET_FILE:answer_${answer}>")
  add_dependencies(operators_test answer_${answer})
endforeach()
# The second depends on a library with functions of its own.
target_link_libraries(answer_2 PRIVATE -Wl,--no-as-needed m)
target_link_options(answer_1 PRIVATE LINKER:-z,nodelete)
# Their symbols are counted in different tables.
target_link_options(answer_1 PRIVATE LINKER:--hash-style=sysv)
target_link_options(answer_2 PRIVATE LINKER:--hash-style=gnu)
