# Installs preheat.pc and preheat-remote.pc. They find their prefix from where they lie.

set(pc_dir ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
set(pc_prefix ${CMAKE_INSTALL_PREFIX})
cmake_path(RELATIVE_PATH pc_prefix BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig)
set(pc_libdir ${CMAKE_INSTALL_FULL_LIBDIR})
cmake_path(RELATIVE_PATH pc_libdir BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})

# Boost has no .pc file to require.
get_target_property(boost_headers Boost::headers INTERFACE_INCLUDE_DIRECTORIES)
list(REMOVE_ITEM boost_headers ${CMAKE_CXX_IMPLICIT_INCLUDE_DIRECTORIES})
list(TRANSFORM boost_headers PREPEND " -I")
list(JOIN boost_headers "" pc_flags)

# `inner` is what only the library's own code needs. A static library names that too, so that it
# links without --static, and from C.
function(preheat_install_pc name library pc_requires inner)
  set(pc_libs -l${library})
  if(NOT BUILD_SHARED_LIBS)
    string(APPEND pc_requires ", ${inner}")
    string(APPEND pc_libs " -lstdc++ -lm -ldl -pthread")
  endif()
  configure_file(cmake/preheat.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${pc_dir})
endfunction()

preheat_install_pc(preheat preheat "fmt, nlohmann_json" "spdlog, libcrypto, libxxhash, libzstd")
if(TARGET preheat::remote)
  preheat_install_pc(preheat-remote preheat_remote "preheat = ${PROJECT_VERSION}" hiredis)
endif()
