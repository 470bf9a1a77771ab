preheat_add_program(device_probe device_probe.cpp)
preheat_add_command_tests(device)

if(TARGET CUDA::toolkit)
  add_library(stand_in_driver SHARED stand_in_driver.cpp)
  preheat_set_warnings(stand_in_driver)
  target_compile_features(stand_in_driver PRIVATE cxx_std_20)
  target_include_directories(stand_in_driver SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
  set_target_properties(stand_in_driver PROPERTIES
    OUTPUT_NAME cuda
    SOVERSION 1
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/stand_in)
endif()
