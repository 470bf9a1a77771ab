if(NOT TARGET preheat::remote)
  return()
endif()

pkg_check_modules(preheat_hiredis REQUIRED QUIET IMPORTED_TARGET hiredis)
preheat_add_benchmarks(remote)
target_include_directories(remote_bench PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(remote_bench PRIVATE preheat::remote PkgConfig::preheat_hiredis)
