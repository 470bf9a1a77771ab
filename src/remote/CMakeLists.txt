if(NOT PREHEAT_BUILD_REMOTE STREQUAL AUTO)
  set(required REQUIRED)
endif()
pkg_check_modules(preheat_hiredis ${required} QUIET IMPORTED_TARGET GLOBAL hiredis>=0.14)
find_package(CURL 7.88 ${required} QUIET)
if(NOT preheat_hiredis_FOUND OR NOT CURL_FOUND)
  message(STATUS "Leaving out preheat::remote, which needs hiredis 0.14 and libcurl 7.88 or later")
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
preheat_add_library(preheat_remote remote ${sources})
# libcurl and libssl are loaded on first use, so only their headers are needed here.
target_include_directories(preheat_remote SYSTEM PRIVATE
  $<TARGET_PROPERTY:CURL::libcurl,INTERFACE_INCLUDE_DIRECTORIES> ${OPENSSL_INCLUDE_DIR})
target_link_libraries(preheat_remote
  PUBLIC preheat::preheat
  PRIVATE PkgConfig::preheat_hiredis ${CMAKE_DL_LIBS})
if(NOT PREHEAT_INSTALL)
  # Within another project, it is built only if that links it.
  set_target_properties(preheat_remote PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
