# Compiles the hook's Python files into the library, so that a lone binary can write them out.

set(hook_source ${PROJECT_SOURCE_DIR}/python/preheat/hook)
file(GLOB hook_names CONFIGURE_DEPENDS RELATIVE ${hook_source} ${hook_source}/*.py)
set(hook_rows "")
foreach(name IN LISTS hook_names)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${hook_source}/${name})
  file(READ ${hook_source}/${name} text)
  if(NOT name STREQUAL "sitecustomize.py")
    set(name _preheat_hook/${name})
  endif()
  string(APPEND hook_rows "{\"${name}\", R\"python(${text})python\"},\n")
endforeach()

# Copied only if it differs, so that configuring again rebuilds nothing.
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/hook_files.new "${hook_rows}")
file(COPY_FILE ${CMAKE_CURRENT_BINARY_DIR}/hook_files.new ${CMAKE_CURRENT_BINARY_DIR}/hook_files.inc
     ONLY_IF_DIFFERENT)
target_include_directories(preheat PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
