# What the library links. The installed package includes this file too.

find_package(Boost 1.74 REQUIRED CONFIG)
find_package(fmt 9 REQUIRED)
find_package(nlohmann_json 3.10 REQUIRED)
find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)
find_package(spdlog 1.10 REQUIRED)
find_package(Threads REQUIRED)

find_package(PkgConfig REQUIRED)
pkg_check_modules(preheat_xxhash REQUIRED QUIET IMPORTED_TARGET libxxhash>=0.8)
pkg_check_modules(preheat_zstd REQUIRED QUIET IMPORTED_TARGET libzstd>=1.4)
