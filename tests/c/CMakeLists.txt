preheat_add_program(c_api_test c_api_test.c)
add_test(NAME c_api COMMAND ${PROJECT_SOURCE_DIR}/scripts/in-scratch $<TARGET_FILE:c_api_test>)
