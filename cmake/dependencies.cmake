# Finds what the library links, and says in `preheat_lack` what is missing, if anything is.
# The installed package includes this file too.

set(preheat_missing "")

# A function, so that variables such as Boost_LIBRARIES keep the values that a user found.
function(preheat_find name version)
  find_package(${name} ${version} QUIET ${ARGN})
  if(NOT ${name}_FOUND)
    set(preheat_missing ${preheat_missing} "${name} ${version}" PARENT_SCOPE)
  endif()
endfunction()

function(preheat_find_module name version)
  pkg_check_modules(preheat_${name} QUIET IMPORTED_TARGET lib${name}>=${version})
  if(NOT preheat_${name}_FOUND)
    set(preheat_missing ${preheat_missing} "${name} ${version}" PARENT_SCOPE)
  endif()
endfunction()

preheat_find(Boost 1.74 CONFIG)
preheat_find(fmt 8.1)
preheat_find(nlohmann_json 3.10)
preheat_find(OpenSSL 3 COMPONENTS Crypto)
preheat_find(spdlog 1.9)
find_package(Threads QUIET REQUIRED)

find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
  preheat_find_module(xxhash 0.8)
  preheat_find_module(zstd 1.4)
else()
  list(APPEND preheat_missing pkg-config)
endif()

set(preheat_lack "")
if(preheat_missing)
  list(JOIN preheat_missing ", " preheat_missing)
  string(CONCAT preheat_lack "preheat needs these, or later versions: ${preheat_missing}. "
                "Install their development packages, or add their folders to CMAKE_PREFIX_PATH.")
endif()
