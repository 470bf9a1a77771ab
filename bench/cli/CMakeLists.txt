preheat_add_program(make_bundle make_bundle.cpp)
set_target_properties(make_bundle PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bench)
