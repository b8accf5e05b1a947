set(common ${PROJECT_BINARY_DIR} ${WH_LLVM_TOOLS})

if(sm_90 IN_LIST WH_OPENMP_ARCHITECTURES)
  # Not fatal, since some cases trap on purpose.
  set(launcher ${WARPHEAP_SIMULATOR})
  if(NOT launcher AND WARPHEAP_HAS_GPU)
    set(launcher env)
  endif()
  # clang 19 fails with -foffload-lto below -O2.
  foreach(level "-O0" "-O1" "-O2" "-O3" "-O2 -foffload-lto" "-O3 -foffload-lto")
    string(REPLACE " " "" name ${level})
    add_test(NAME openmp.nvidia${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/nvidia ${common} ${level} ${WH_OPENMP_CUDA} ${launcher})
  endforeach()
  add_test(NAME openmp.linking COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/linking ${common} ${WH_OPENMP_CUDA} ${launcher})
endif()

find_path(WARPHEAP_ROCM_DEVICE_LIBRARIES ockl.bc PATHS /usr/lib/${CMAKE_LIBRARY_ARCHITECTURE} /opt/rocm
  PATH_SUFFIXES amdgcn/bitcode)
foreach(architecture gfx90a gfx1030)
  if(WARPHEAP_ROCM_DEVICE_LIBRARIES AND architecture IN_LIST WH_OPENMP_ARCHITECTURES)
    add_test(NAME openmp.${architecture}
      COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/amd ${common} ${WARPHEAP_ROCM_DEVICE_LIBRARIES} ${architecture})
  endif()
endforeach()
