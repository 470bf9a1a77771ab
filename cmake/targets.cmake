# Gives one of the project's own targets its warnings. Nothing here reaches a user's targets.
function(preheat_set_warnings target)
  set_target_properties(${target} PROPERTIES CXX_EXTENSIONS OFF UNITY_BUILD_BATCH_SIZE 0)
  if(NOT PROJECT_IS_TOP_LEVEL AND NOT PREHEAT_WERROR)
    # An outer project's warnings and -Werror are meant for its own code.
    target_compile_options(${target} PRIVATE -w)
    return()
  endif()
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion
                                           -Wno-sign-conversion)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC 12 reports these inside std::string and std::optional, for correct code.
    target_compile_options(${target} PRIVATE -Wno-restrict -Wno-maybe-uninitialized)
  endif()
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    # Clang reports this inside libstdc++ 12's std::stable_sort.
    target_compile_options(${target} PRIVATE -Wno-deprecated-declarations)
  endif()
  if(PREHEAT_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
endfunction()

# Adds a program made of `sources` that links the library.
function(preheat_add_program target)
  add_executable(${target} ${ARGN})
  target_link_libraries(${target} PRIVATE preheat::preheat)
  preheat_set_warnings(${target})
endfunction()

# Adds each subfolder that has a CMakeLists.txt.
function(preheat_add_subdirectories)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()
