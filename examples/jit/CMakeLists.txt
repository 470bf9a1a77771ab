function(preheat_add_jit_example name compiler)
  preheat_add_example(${name})
  target_link_libraries(example_${name} PRIVATE ${compiler})
  add_test(NAME example_${name}_starts_warm
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/cold-then-warm $<TARGET_FILE:example_${name}>)
endfunction()

preheat_add_jit_example(cpu_jit example_cpp_compiler)
if(TARGET CUDA::nvrtc)
  preheat_add_jit_example(cuda_jit example_cuda_compiler)
endif()
