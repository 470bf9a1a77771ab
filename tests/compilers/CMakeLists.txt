foreach(compiler nvrtc llvm)
  if(TARGET preheat_${compiler})
    preheat_add_unit_tests(${compiler} ${compiler}_test.cpp)
    target_link_libraries(${compiler}_test PRIVATE preheat_${compiler})
  endif()
endforeach()
if(TARGET preheat_llvm)
  # The test's own helpers need these. The example builds with LLVM's flags alone.
  set_source_files_properties(llvm_test.cpp PROPERTIES
    COMPILE_OPTIONS "-std=c++20;-fexceptions")
endif()

preheat_add_command_tests(compiler_commands)
