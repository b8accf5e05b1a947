find_program(WARPHEAP_CLANG NAMES clang-19 clang DOC "The clang that OpenMP programs are built with")
if(NOT WARPHEAP_CLANG)
  set(missing "clang 19 was not found (Debian: clang-19 clang-tools-19 lld-19 llvm-19 libomp-19-dev)")
  return()
endif()
execute_process(COMMAND ${WARPHEAP_CLANG} -dumpversion OUTPUT_VARIABLE clang_version OUTPUT_STRIP_TRAILING_WHITESPACE)
if(NOT clang_version MATCHES "^19\\.")
  set(missing "it works only with clang 19, and ${WARPHEAP_CLANG} is ${clang_version} (set WARPHEAP_CLANG)")
  return()
endif()
file(REAL_PATH ${WARPHEAP_CLANG} clang)
cmake_path(GET clang PARENT_PATH WH_LLVM_TOOLS)
cmake_path(SET llvm_libraries NORMALIZE ${WH_LLVM_TOOLS}/../lib)
foreach(needed ${WH_LLVM_TOOLS}/llvm-link ${WH_LLVM_TOOLS}/clang-offload-packager ${llvm_libraries}/libomptarget.so)
  if(NOT EXISTS ${needed})
    set(missing "${needed} was not found (Debian: clang-tools-19 llvm-19 libomp-19-dev)")
    return()
  endif()
endforeach()

set(WARPHEAP_OPENMP_ARCHITECTURES sm_75 sm_80 sm_86 sm_89 sm_90 gfx908 gfx90a gfx942 gfx1030 gfx1100
  CACHE STRING "OpenMP offload architectures")
find_program(WARPHEAP_OPENMP_PTXAS ptxas HINTS ${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT}/bin
  DOC "The ptxas of the CUDA that OpenMP programs are built with")
set(WH_OPENMP_ARCHITECTURES ${WARPHEAP_OPENMP_ARCHITECTURES})
execute_process(COMMAND ${WARPHEAP_OPENMP_PTXAS} --version OUTPUT_VARIABLE ptxas_version ERROR_QUIET)
if(ptxas_version)
  file(REAL_PATH ${WARPHEAP_OPENMP_PTXAS} ptxas)
  cmake_path(SET WH_OPENMP_CUDA NORMALIZE ${ptxas}/../..)
  if(NOT ptxas_version MATCHES "release 1[12]\\.")
    message(STATUS "warpheap: LLVM 19 refuses CUDA 13's code on a real GPU. For OpenMP on NVIDIA, set "
      "WARPHEAP_OPENMP_PTXAS to CUDA 12's ptxas")
  endif()
else()
  message(STATUS "warpheap: skipping NVIDIA targets of the openmp back end: no working ptxas was found")
  list(FILTER WH_OPENMP_ARCHITECTURES EXCLUDE REGEX "^sm_")
endif()

# clang finds our copies of its device runtime in this folder before its own.
set(runtimes ${PROJECT_BINARY_DIR}/openmp)
set(installed_runtimes warpheap/openmp)
file(MAKE_DIRECTORY ${runtimes})
wh_device_unit(${PROJECT_BINARY_DIR}/device_openmp.c safe/early.c sharing/openmp_team.c abi/openmp_alloc.c abi/openmp_libc.c)
list(TRANSFORM WH_INCLUDES PREPEND -I OUTPUT_VARIABLE device_flags)
list(APPEND device_flags ${WH_C_WARNINGS} -DWH_HAS_EARLY_BLOCKS -idirafter ${WH_SOURCE_DIR}/device/port/freestanding)
foreach(architecture IN LISTS WH_OPENMP_ARCHITECTURES)
  string(REGEX REPLACE "^sm_" "nvptx-sm_" name ${architecture})
  string(REGEX REPLACE "^gfx" "amdgpu-gfx" name ${name})
  set(runtime libomptarget-${name}.bc)
  if(NOT EXISTS ${llvm_libraries}/${runtime})
    message(FATAL_ERROR "warpheap: LLVM has no device runtime for ${architecture} in ${llvm_libraries}")
  endif()
  add_custom_command(VERBATIM WORKING_DIRECTORY ${runtimes} COMMENT "Building the OpenMP device code for ${architecture}"
    OUTPUT ${runtimes}/heap-${architecture}.image ${runtimes}/runtime-${architecture}.image ${runtimes}/${runtime}
    DEPENDS ${WH_DEVICE_FILES} ${PROJECT_BINARY_DIR}/device_openmp.c ${llvm_libraries}/${runtime}
      ${WH_SOURCE_DIR}/cmake/openmp_device.cmake
    COMMAND ${CMAKE_COMMAND} -DARCH=${architecture} -DTOOLS=${WH_LLVM_TOOLS} -DPTXAS=${WARPHEAP_OPENMP_PTXAS}
      "-DFLAGS=${device_flags}" -DUNIT=${PROJECT_BINARY_DIR}/device_openmp.c -DRUNTIME=${llvm_libraries}/${runtime}
      -DHOOKS=${WH_SOURCE_DIR}/device/abi/openmp_hooks.c -P ${WH_SOURCE_DIR}/cmake/openmp_device.cmake)
  install(FILES ${runtimes}/${runtime} DESTINATION ${CMAKE_INSTALL_LIBDIR}/${installed_runtimes})
endforeach()

# An empty host object that carries the images of every architecture.
foreach(kind heap runtime)
  list(TRANSFORM WH_OPENMP_ARCHITECTURES REPLACE ".+" "${runtimes}/${kind}-\\0.image" OUTPUT_VARIABLE images)
  list(TRANSFORM images PREPEND "-Xclang;-fembed-offload-object=" OUTPUT_VARIABLE embed)
  add_custom_command(OUTPUT ${runtimes}/${kind}.o DEPENDS ${images} VERBATIM
    COMMAND ${clang} -c -x c /dev/null ${embed} -o ${runtimes}/${kind}.o)
endforeach()
add_library(warpheap_openmp_runtime STATIC ${runtimes}/runtime.o)
set_target_properties(warpheap_openmp_runtime PROPERTIES OUTPUT_NAME omptarget.devicertl LINKER_LANGUAGE C
  ARCHIVE_OUTPUT_DIRECTORY ${runtimes})
install(FILES $<TARGET_FILE:warpheap_openmp_runtime> DESTINATION ${CMAKE_INSTALL_LIBDIR}/${installed_runtimes})

set(openmp_wrappers ${WH_SOURCE_DIR}/host/runtime/openmp/regions.c)
wh_wrap_flags(wrap ${openmp_wrappers})
add_library(warpheap_openmp STATIC ${runtimes}/heap.o ${openmp_wrappers} ${WH_MODULE_SOURCES}
  host/runtime/openmp/driver.c host/runtime/openmp/fallback.c)
add_dependencies(warpheap_openmp warpheap_openmp_runtime)

wh_add_plugin(openmp ${WH_LLVM_TOOLS})
set(folder "$<BUILD_INTERFACE:${runtimes}>$<INSTALL_INTERFACE:$<INSTALL_PREFIX>/${CMAKE_INSTALL_LIBDIR}/${installed_runtimes}>")
set(openmp_flags -fopenmp --include=warpheap/openmp_check.h)
# Only NVIDIA builds without link-time optimisation use the path, and clang would warn the others about it.
set(quiet --start-no-unused-arguments)
set(loud --end-no-unused-arguments)
target_compile_options(warpheap_openmp INTERFACE
  "$<$<COMPILE_LANGUAGE:C,CXX>:${openmp_flags};${quiet};--libomptarget-nvptx-bc-path=${folder};${loud};${openmp_plugin_flags}>")
target_link_options(warpheap_openmp INTERFACE -fopenmp -L${folder} -L${llvm_libraries} LINKER:-rpath,${llvm_libraries},${wrap})

wh_export_back_end(openmp TITLE "OpenMP offload with clang 19"
  CFLAGS ${openmp_flags} ${quiet} "--libomptarget-nvptx-bc-path=\${libdir}/${installed_runtimes}" ${loud}
    ${openmp_plugin_cflags}
  LIBS -fopenmp "-L\${libdir}/${installed_runtimes}" -L${llvm_libraries} -lwarpheap-openmp -lwarpheap
    "-Wl,-rpath,\${libdir},-rpath,${llvm_libraries},${wrap}")
