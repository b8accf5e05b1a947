# Debian's own Python has the Selenium that it installs.
foreach(part tools exports)
  add_test(NAME profile.${part} COMMAND /usr/bin/python3 -B -m unittest test_${part} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(profile.${part} PROPERTIES
    ENVIRONMENT "WARPHEAP=$<TARGET_FILE:warpheap_command>;RIGHT_SIZE=$<TARGET_FILE:right_size>")
endforeach()

if(WH_LLVM_TOOLS)
  add_test(NAME profile.fuzz COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/fuzz ${WH_LLVM_TOOLS}/clang -seed=1 -runs=50000)
endif()

if(WARPHEAP_CMOCKA)
  add_executable(profile_records records.c)
  target_include_directories(profile_records PRIVATE ${WH_INCLUDES})
  target_link_libraries(profile_records PRIVATE warpheap::emu ${WARPHEAP_CMOCKA})
  target_link_options(profile_records PRIVATE LINKER:--wrap=wh_reach_)
  add_test(NAME profile.records COMMAND profile_records)
endif()
