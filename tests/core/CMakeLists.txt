find_package(Boost 1.74 REQUIRED CONFIG COMPONENTS serialization)

preheat_add_unit_tests(core)
preheat_add_command_tests(core_compiles)
target_link_libraries(core_test PRIVATE Boost::serialization)
