preheat_add_example(cpu_tile_sizes)

if(TARGET CUDA::nvrtc)
  preheat_add_example(cuda_tile_sizes)
  target_link_libraries(example_cuda_tile_sizes PRIVATE example_cuda_compiler)
endif()
