# Builds NAME.cpp as the library `example_NAME`.
function(preheat_add_example_support name)
  add_library(example_${name} STATIC ${name}.cpp)
  preheat_set_warnings(example_${name})
  target_include_directories(example_${name} PUBLIC ${PROJECT_SOURCE_DIR}/examples)
  target_link_libraries(example_${name} PUBLIC preheat::preheat)
endfunction()

preheat_add_example_support(cpp_compiler)

if(TARGET preheat_nvrtc)
  preheat_add_example_support(gpu)
  # The driver is loaded at run time, so that these programs also start where there is none.
  target_link_libraries(example_gpu PUBLIC preheat_nvrtc PRIVATE ${CMAKE_DL_LIBS})
endif()
