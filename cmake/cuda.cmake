include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  set(missing "nvcc was not found")
  return()
endif()
# Machine code links into any program of the same major architecture, so these cover all that nvcc 13 targets.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90-real 100-real 110-real 120 CACHE STRING "CUDA architectures")
endif()
enable_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER_ID STREQUAL "NVIDIA" OR CMAKE_CUDA_COMPILER_VERSION VERSION_LESS 13)
  set(missing "it needs nvcc 13, not ${CMAKE_CUDA_COMPILER_ID} ${CMAKE_CUDA_COMPILER_VERSION}")
  return()
endif()

set(cuda_wrappers ${WH_SOURCE_DIR}/host/runtime/gpu/cuda_launches.c ${WH_SOURCE_DIR}/host/runtime/gpu/cuda_graph_nodes.c)
wh_wrap_flags(wrap ${cuda_wrappers})
# Each shared library has a copy of our device object, whose registration function must bind to its own copy.
set(link_flags ${wrap},--wrap=__cudaRegisterVar,--wrap=cudaDeviceReset,--wrap=cudaDeviceGetLimit,--wrap=cudaDeviceSetLimit,-Bsymbolic-functions)

set(cuda_flags -rdc=true --pre-include=warpheap/cuda_link_check.h)

wh_device_unit(${PROJECT_BINARY_DIR}/device_cuda.cu abi/cuda.cu)
add_library(warpheap_cuda STATIC ${PROJECT_BINARY_DIR}/device_cuda.cu ${cuda_wrappers} host/runtime/gpu/cuda_sites.c
  ${WH_MODULE_SOURCES} ${WH_GPU_SOURCES})
target_include_directories(warpheap_cuda SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
# A kernel is charged the registers of all that it can call.
target_compile_options(warpheap_cuda PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:-lineinfo;-maxrregcount=32;--threads=0;$<$<BOOL:${WARPHEAP_WERROR}>:-Werror=all-warnings>>")
set_target_properties(warpheap_cuda PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
target_compile_options(warpheap_cuda INTERFACE "$<$<COMPILE_LANGUAGE:CUDA>:${cuda_flags}>")
string(REPLACE "," "$<COMMA>" escaped "-Wl,${link_flags}")
target_link_options(warpheap_cuda INTERFACE $<HOST_LINK:${escaped}>)

wh_register_first(warpheap_cuda)

wh_export_back_end(cuda TITLE "CUDA" CFLAGS ${cuda_flags}
  LIBS -lwarpheap-cuda -lwarpheap "-Xlinker=-rpath,\${libdir},${link_flags}")
