# CMake's own HIP language does not find Debian's ROCm, so hipcc is run by hand.
find_program(WARPHEAP_HIPCC hipcc)
find_path(WARPHEAP_HIP_INCLUDE hip/hip_runtime_api.h)
find_library(WARPHEAP_HIP_RUNTIME amdhip64)
if(NOT WARPHEAP_HIPCC OR NOT WARPHEAP_HIP_INCLUDE OR NOT WARPHEAP_HIP_RUNTIME)
  set(missing "HIP was not found (Debian: hipcc libamdhip64-dev rocm-device-libs)")
  return()
endif()
if(NOT DEFINED CMAKE_HIP_ARCHITECTURES)
  set(CMAKE_HIP_ARCHITECTURES gfx906 gfx908 gfx90a gfx1030 CACHE STRING "HIP architectures")
endif()
list(TRANSFORM CMAKE_HIP_ARCHITECTURES PREPEND --offload-arch= OUTPUT_VARIABLE hip_targets)

# Device code is linked by the first lld on the path, which must be of hipcc's own LLVM.
list(GET hip_targets 0 any_target)
execute_process(COMMAND ${WARPHEAP_HIPCC} ${any_target} -print-resource-dir OUTPUT_VARIABLE resources
  OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
cmake_path(SET WH_HIP_TOOLS NORMALIZE "${resources}/../../../bin")

set(hip_wrappers ${WH_SOURCE_DIR}/host/runtime/gpu/hip_launches.c)
wh_wrap_flags(wrap ${hip_wrappers})
set(hip_link_flags -fgpu-rdc -B${WH_HIP_TOOLS}
  -Wl,${wrap},--wrap=hipDeviceReset,--wrap=hipDeviceGetLimit,--wrap=hipDeviceSetLimit,-Bsymbolic-functions)
set(hip_flags -fgpu-rdc -D__ockl_dm_alloc=wh_hip_malloc -D__ockl_dm_dealloc=wh_hip_free)

wh_device_unit(${PROJECT_BINARY_DIR}/device_hip.hip abi/hip.hip)
list(TRANSFORM WH_INCLUDES PREPEND -I OUTPUT_VARIABLE include_flags)
add_custom_command(OUTPUT device_hip.o DEPENDS ${PROJECT_BINARY_DIR}/device_hip.hip ${WH_DEVICE_FILES} VERBATIM COMMAND_EXPAND_LISTS
  COMMAND ${WARPHEAP_HIPCC} ${hip_targets} -std=c++20 -O3 -gline-tables-only -fgpu-rdc -fPIC -fvisibility=hidden
    "${WH_WARNINGS}" ${include_flags} -c device_hip.hip -o device_hip.o)

add_library(warpheap_hip STATIC ${PROJECT_BINARY_DIR}/device_hip.o ${hip_wrappers} ${WH_MODULE_SOURCES} ${WH_GPU_SOURCES})
target_compile_definitions(warpheap_hip PRIVATE __HIP_PLATFORM_AMD__)
target_include_directories(warpheap_hip SYSTEM PRIVATE ${WARPHEAP_HIP_INCLUDE})
wh_add_plugin(hip ${WH_HIP_TOOLS})
target_compile_options(warpheap_hip INTERFACE "$<$<COMPILE_LANGUAGE:CXX,HIP>:${hip_flags};${hip_plugin_flags}>")
target_link_options(warpheap_hip INTERFACE --hip-link ${hip_link_flags})
wh_register_first(warpheap_hip)

wh_export_back_end(hip TITLE "HIP" CFLAGS ${hip_flags} ${hip_plugin_cflags}
  LIBS -lwarpheap-hip -lwarpheap "-Wl,-rpath,\${libdir}" ${hip_link_flags})
