function(wh_findings_test back_end launcher)
  add_test(NAME findings.${back_end}${variant}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/build ${PROJECT_BINARY_DIR} ${back_end} ${launcher} ${ARGN})
endfunction()

if(TARGET warpheap::emu)
  wh_findings_test(emu env ${CMAKE_C_COMPILER} -O2 -g)
endif()

set(launcher ${WARPHEAP_SIMULATOR})
set(architecture sm_90)
if(NOT launcher AND WARPHEAP_HAS_GPU)
  set(launcher env)
  set(architecture native)
endif()
if(launcher AND TARGET warpheap::cuda)
  wh_findings_test(cuda ${launcher} ${CMAKE_CUDA_COMPILER} -arch=${architecture} -lineinfo -cudart shared)
endif()
if(launcher AND TARGET warpheap_openmp_places AND sm_90 IN_LIST WH_OPENMP_ARCHITECTURES)
  foreach(variant -O0 -O2)
    wh_findings_test(openmp ${launcher} ${WH_LLVM_TOOLS}/clang ${variant} --offload-arch=sm_90
      --cuda-path=${WH_OPENMP_CUDA} -Wno-unknown-cuda-version -gline-tables-only)
  endforeach()
endif()

if(TARGET leaky)
  add_test(NAME findings.example COMMAND warpheap_command run -- $<TARGET_FILE:leaky>)
  set_tests_properties(findings.example PROPERTIES PASS_REGULAR_EXPRESSION "Out of memory.*Leak:[^\n]*\n[^\n]*leaky.c:8 in smooth")
endif()
