# A compiler's project, which links preheat into a shared library of its own.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(PREHEAT_REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(preheat GIT_REPOSITORY ${PREHEAT_REPOSITORY} GIT_TAG main)
  FetchContent_MakeAvailable(preheat)
elseif(PREHEAT_FOLDER)
  add_subdirectory(${PREHEAT_FOLDER} preheat)
else()
  find_package(preheat 0.1 REQUIRED)
endif()

add_library(compiler SHARED compiler.cpp)
target_link_libraries(compiler PRIVATE preheat::preheat)
add_executable(app app.cpp)
target_link_libraries(app PRIVATE compiler)
