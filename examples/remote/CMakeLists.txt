if(TARGET preheat::remote)
  preheat_add_example(cluster_start)
  target_link_libraries(example_cluster_start PRIVATE preheat::remote example_cpp_compiler)
endif()
