# The compilers that the examples, tests and benchmarks use the adapters with. Each target exists
# only where its compiler is installed.

find_package(CUDAToolkit QUIET)
if(TARGET CUDA::nvrtc)
  add_library(preheat_nvrtc INTERFACE)
  target_link_libraries(preheat_nvrtc INTERFACE CUDA::nvrtc)
  list(GET CUDAToolkit_INCLUDE_DIRS 0 toolkit_headers)
  target_compile_definitions(preheat_nvrtc INTERFACE TOOLKIT_HEADERS="${toolkit_headers}")
endif()

find_program(LLVM_CONFIG llvm-config-19)
if(LLVM_CONFIG)
  foreach(part cxxflags includedir ldflags libs)
    execute_process(COMMAND ${LLVM_CONFIG} --${part} OUTPUT_VARIABLE llvm_${part}
                    COMMAND_ERROR_IS_FATAL ANY)
    separate_arguments(llvm_${part} UNIX_COMMAND "${llvm_${part}}")
  endforeach()
  if(EXISTS ${llvm_includedir}/llvm/IR)
    add_library(preheat_llvm INTERFACE)
    target_include_directories(preheat_llvm SYSTEM INTERFACE ${llvm_includedir})
    # libLLVM hides the type information that this check of UBSan needs.
    target_compile_options(preheat_llvm INTERFACE ${llvm_cxxflags} -fno-sanitize=vptr)
    target_link_libraries(preheat_llvm INTERFACE ${llvm_ldflags} ${llvm_libs})
  endif()
endif()
