file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
list(FILTER sources EXCLUDE REGEX "^(cli|remote)/")

# Adds a library made of `sources`, which users know as `preheat::NAME`.
function(preheat_add_library target name)
  add_library(${target} ${ARGN})
  add_library(preheat::${name} ALIAS ${target})
  preheat_set_warnings(${target})
  set_target_properties(${target} PROPERTIES
    EXPORT_NAME ${name}
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON
    POSITION_INDEPENDENT_CODE ON
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  # Hidden visibility does not reach the templates of the standard library and of fmt.
  target_link_options(${target} PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/src/exports.map)
  # Position-independent code would otherwise not be inlined within the library.
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
endfunction()

preheat_add_library(preheat preheat ${sources})
target_compile_features(preheat PUBLIC cxx_std_20)
if(NOT PROJECT_IS_TOP_LEVEL)
  # As with the installed package, a user's warnings do not apply to the headers.
  set(system SYSTEM)
endif()
target_include_directories(preheat ${system} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(preheat
  PUBLIC Boost::headers fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
  PRIVATE OpenSSL::Crypto spdlog::spdlog PkgConfig::preheat_xxhash PkgConfig::preheat_zstd
          ${CMAKE_DL_LIBS})

# The same library for those who use only the C API, which does not ask them for C++20.
add_library(preheat_c INTERFACE)
add_library(preheat::c ALIAS preheat_c)
set_target_properties(preheat_c PROPERTIES EXPORT_NAME c)
target_include_directories(preheat_c ${system} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(preheat_c INTERFACE $<LINK_ONLY:preheat::preheat>)

include(run/embed_hook.cmake)

# Keeps OpenSSL's plain SHA-256 calls; see core/digest.cpp.
target_compile_definitions(preheat PRIVATE OPENSSL_API_COMPAT=10101)

# xxHash chooses AVX2 or AVX-512 at run time only where it was built to.
include(CheckCXXSymbolExists)
include(CMakePushCheckState)
cmake_push_check_state(RESET)
set(CMAKE_REQUIRED_LIBRARIES PkgConfig::preheat_xxhash)
check_cxx_symbol_exists(XXH3_128bits_dispatch xxh_x86dispatch.h PREHEAT_XXHASH_DISPATCH)
cmake_pop_check_state()
if(PREHEAT_XXHASH_DISPATCH)
  target_compile_definitions(preheat PRIVATE PREHEAT_XXHASH_DISPATCH)
endif()

# The command also calls internals, so it takes a shared library's objects and not the library.
function(preheat_link_with_internals program library)
  if(NOT BUILD_SHARED_LIBS)
    target_link_libraries(${program} PRIVATE ${library})
    return()
  endif()
  get_target_property(needs ${library} LINK_LIBRARIES)
  list(REMOVE_ITEM needs preheat::preheat)
  target_link_libraries(${program} PRIVATE $<TARGET_OBJECTS:${library}> ${needs})
  target_include_directories(${program} PRIVATE ${PROJECT_SOURCE_DIR}/include)
  target_compile_features(${program} PRIVATE cxx_std_20)
  add_dependencies(${program} ${library})
endfunction()

if(PREHEAT_BUILD_REMOTE)
  add_subdirectory(remote)
endif()
if(PREHEAT_BUILD_CLI)
  add_subdirectory(cli)
endif()
