find_path(WARPHEAP_XXHASH xxhash.h)
find_library(WARPHEAP_BOOST_CONTEXT boost_context)
if(NOT WARPHEAP_XXHASH OR NOT WARPHEAP_BOOST_CONTEXT)
  message(STATUS "warpheap: skipping the proof: xxHash or Boost.Context was not found (Debian: libxxhash-dev libboost-context-dev)")
  return()
endif()

# The device code on the test port takes the place of the emulator's, whose driver and runtime still set the heap up.
wh_device_unit(${CMAKE_CURRENT_BINARY_DIR}/device_proof.c)
add_executable(proof ${CMAKE_CURRENT_BINARY_DIR}/device_proof.c cases.c explore.c failure.c journal.c ledger.c machine.c
  main.c ordering.c random_schedule.c scripts.c soak.c)
target_include_directories(proof PRIVATE . ${WH_INCLUDES} ${WARPHEAP_XXHASH})
target_compile_definitions(proof PRIVATE _GNU_SOURCE WH_EMULATED WH_TEST_PORT="test_port.h")
target_compile_options(proof PRIVATE ${WH_WARNINGS} -Wno-missing-field-initializers -O2)
target_link_libraries(proof PRIVATE warpheap::emu ${WARPHEAP_BOOST_CONTEXT})

foreach(part explore soak)
  add_test(NAME proof.${part} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run $<TARGET_FILE:proof> ${part} --jobs 1)
endforeach()
