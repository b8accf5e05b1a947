set(WARPHEAP_SIMULATOR "" CACHE FILEPATH "A PTX simulator that runs the CUDA tests in place of a GPU")
option(WARPHEAP_HAS_GPU "The tests will run on an NVIDIA GPU, even if there is none here" OFF)
set(WARPHEAP_TEST_SEEDS 2 CACHE STRING "Seeds that each scenario runs with")

file(GLOB scenario_sources CONFIGURE_DEPENDS scenarios/*.c)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${scenario_sources})
foreach(source IN LISTS scenario_sources)
  file(STRINGS ${source} lines REGEX "^SCENARIO\\(")
  list(TRANSFORM lines REPLACE "^SCENARIO\\((.*)\\).*" "\\1")
  list(APPEND scenarios ${lines})
endforeach()
list(TRANSFORM scenarios REPLACE "(.+)" "X(\\1)\n" OUTPUT_VARIABLE lines)
string(JOIN "" lines ${lines})
file(CONFIGURE OUTPUT scenario_list.h CONTENT "${lines}")
include_directories(scenarios ${CMAKE_CURRENT_BINARY_DIR})

# Scenarios plant bad frees and NULLs, and nothing else.
function(wh_expect_clean_at_full test)
  set_tests_properties(${test} PROPERTIES ENVIRONMENT WARPHEAP_OPTIONS=check=full
    FAIL_REGULAR_EXPRESSION "\n(Leak|Overflow|Underflow|Use after free):")
endfunction()

add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra>")
execute_process(COMMAND nvidia-smi -L RESULT_VARIABLE no_gpu OUTPUT_QUIET ERROR_QUIET)
if(no_gpu EQUAL 0)
  set(WARPHEAP_HAS_GPU ON)
endif()

if(TARGET warpheap::emu)
  add_subdirectory(emu)
  add_subdirectory(proof)
  add_test(NAME install.emu COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/emu ${PROJECT_BINARY_DIR})
endif()

if(TARGET warpheap::cuda)
  add_subdirectory(cuda)
  set(launcher "")
  if(WARPHEAP_SIMULATOR)
    set(launcher ${WARPHEAP_SIMULATOR} --fatal)
  elseif(WARPHEAP_HAS_GPU)
    set(launcher env)
  endif()
  # The oldest architecture, whose collectives differ from the others'.
  list(GET CMAKE_CUDA_ARCHITECTURES 0 oldest)
  string(REGEX MATCH "[0-9]+" oldest "${oldest}")
  if(oldest)
    add_test(NAME install.cuda
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/cuda ${PROJECT_BINARY_DIR} ${CMAKE_CUDA_COMPILER} ${oldest} ${launcher})
  endif()
endif()

if(TARGET warpheap::hip)
  add_test(NAME install.hip
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/hip ${PROJECT_BINARY_DIR} ${WARPHEAP_HIPCC} ${WH_HIP_TOOLS})
endif()

if(TARGET warpheap::openmp)
  add_subdirectory(openmp)
endif()

if(TARGET warpheap_command)
  add_subdirectory(findings)
endif()

if(TARGET warpheap_command AND TARGET warpheap::emu)
  add_subdirectory(profile)
  add_test(NAME install.packages COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/packages ${PROJECT_BINARY_DIR})
endif()
