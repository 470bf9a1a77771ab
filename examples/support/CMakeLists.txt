# Builds NAME.cpp and any further sources as the library `example_NAME`.
function(preheat_add_example_support name)
  add_library(example_${name} STATIC ${name}.cpp ${ARGN})
  preheat_set_warnings(example_${name})
  target_include_directories(example_${name} PUBLIC ${PROJECT_SOURCE_DIR}/examples)
  target_link_libraries(example_${name} PUBLIC preheat::preheat)
endfunction()

preheat_add_example_support(cpp_compiler)

if(TARGET CUDA::nvrtc)
  preheat_add_example_support(cuda_compiler gpu.cpp)
  # The driver is loaded at run time, so that these programs also start where there is none.
  target_link_libraries(example_cuda_compiler PRIVATE CUDA::nvrtc ${CMAKE_DL_LIBS})
  list(GET CUDAToolkit_INCLUDE_DIRS 0 toolkit_headers)
  target_compile_definitions(example_cuda_compiler PRIVATE TOOLKIT_HEADERS="${toolkit_headers}")
endif()
