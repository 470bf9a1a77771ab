preheat_add_example(cpu_tile_sizes)

if(TARGET preheat_nvrtc)
  preheat_add_example(cuda_tile_sizes)
  target_link_libraries(example_cuda_tile_sizes PRIVATE example_gpu)
endif()
