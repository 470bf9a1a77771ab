include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/preheat)

install(DIRECTORY include/preheat TYPE INCLUDE)
install(FILES LICENSE README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)

install(TARGETS preheat preheat_c EXPORT preheat-targets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT preheat-targets NAMESPACE preheat:: DESTINATION ${package_dir})

if(TARGET preheat::remote)
  set_target_properties(preheat_remote PROPERTIES INSTALL_RPATH "$ORIGIN")
  install(TARGETS preheat_remote EXPORT preheat-remote-targets)
  install(EXPORT preheat-remote-targets NAMESPACE preheat:: DESTINATION ${package_dir})
endif()

write_basic_package_version_file(preheat-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/preheat-config.cmake cmake/dependencies.cmake
              ${PROJECT_BINARY_DIR}/preheat-config-version.cmake
        DESTINATION ${package_dir})

include(cmake/pkg-config.cmake)

if(PREHEAT_BUILD_CLI)
  install(TARGETS preheat_cli)
endif()

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_PACKAGE_CONTACT "The preheat authors")
  set(CPACK_STRIP_FILES ON)
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  file(STRINGS scripts/packages/library.txt library_packages REGEX "^[a-z]")
  # A built preheat needs libcurl's library alone, and its -dev packages conflict with each other.
  list(TRANSFORM library_packages REPLACE "^libcurl4.*" libcurl4)
  list(JOIN library_packages ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
  include(CPack)
endif()
