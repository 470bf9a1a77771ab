# One test for each file system, so that ctest names those that it skips.
foreach(mount gluster bindfs overlay full_volume)
  preheat_add_command_tests(on_${mount} -k ${mount})
  set_tests_properties(on_${mount} PROPERTIES SKIP_REGULAR_EXPRESSION "\n[0-9]+ skipped")
endforeach()
