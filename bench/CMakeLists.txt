find_package(benchmark REQUIRED)

# Builds the folder's .cpp files into one Google Benchmark program, `NAME_bench`.
function(preheat_add_benchmarks name)
  file(GLOB sources CONFIGURE_DEPENDS *_bench.cpp)
  preheat_add_program(${name}_bench ${sources})
  set_target_properties(${name}_bench PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
  target_include_directories(${name}_bench PRIVATE ${PROJECT_SOURCE_DIR}/bench
                                                   ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name}_bench PRIVATE benchmark::benchmark_main)
endfunction()

preheat_add_subdirectories()
