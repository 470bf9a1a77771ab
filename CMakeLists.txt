cmake_minimum_required(VERSION 3.25)
project(preheat VERSION 0.3.0 DESCRIPTION "A cache for compile artifacts" LANGUAGES CXX)

option(PREHEAT_BUILD_CLI "Build the preheat command" ${PROJECT_IS_TOP_LEVEL})
set(PREHEAT_BUILD_REMOTE AUTO CACHE STRING
    "Build preheat::remote: ON, OFF, or AUTO for wherever hiredis and libcurl are installed")
option(PREHEAT_BUILD_EXAMPLES "Build the examples" OFF)
option(PREHEAT_BUILD_TESTS "Build the tests" OFF)
option(PREHEAT_BUILD_BENCH "Build the benchmarks" OFF)
option(PREHEAT_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(PREHEAT_WERROR "Treat the compiler's warnings as errors" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()

if(NOT PROJECT_IS_TOP_LEVEL AND "${${CMAKE_PROJECT_NAME}_VERSION}" STREQUAL "")
  # project() has given preheat's version to the outer project, which states none.
  foreach(part "" _MAJOR _MINOR _PATCH _TWEAK)
    unset(CMAKE_PROJECT_VERSION${part} CACHE)
  endforeach()
endif()

include(cmake/targets.cmake)
include(cmake/dependencies.cmake)
if(preheat_lack)
  message(FATAL_ERROR "${preheat_lack}")
endif()

add_subdirectory(src)

if(PREHEAT_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(PREHEAT_BUILD_EXAMPLES)
  add_subdirectory(examples)
endif()
if(PREHEAT_BUILD_BENCH)
  add_subdirectory(bench)
endif()
if(PREHEAT_INSTALL)
  include(cmake/install.cmake)
endif()
