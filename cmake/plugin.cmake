# Builds the pass that gives calls their file and line, for the clang whose programs lie in `tools`. Sets
# <back_end>_plugin_flags for the CMake target and <back_end>_plugin_cflags for pkg-config, both empty without LLVM's
# headers.
function(wh_add_plugin back_end tools)
  cmake_path(SET headers NORMALIZE ${tools}/../include)
  if(NOT EXISTS ${headers}/llvm/Passes/PassPlugin.h)
    message(STATUS "warpheap: findings of the ${back_end} back end will lack malloc's line: LLVM's headers are not in ${headers}")
    return()
  endif()
  set(target warpheap_${back_end}_places)
  add_library(${target} MODULE ${WH_SOURCE_DIR}/host/plugin/places.cpp)
  target_include_directories(${target} SYSTEM PRIVATE ${headers})
  # LLVM's headers include <ciso646>, which has a #warning.
  target_compile_options(${target} PRIVATE -fno-rtti -O0 ${WH_WARNINGS} -Wno-cpp)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${back_end}-places)
  add_dependencies(warpheap_${back_end} ${target})
  install(TARGETS ${target} DESTINATION ${CMAKE_INSTALL_LIBDIR}/warpheap)

  # Asking for remarks of a pass that makes none has clang track lines, and leaves -g as the user set it.
  set(installed warpheap/${back_end}-places.so)
  set(${back_end}_plugin_flags -Rpass-analysis=warpheap
    "-fpass-plugin=$<BUILD_INTERFACE:$<TARGET_FILE:${target}>>$<INSTALL_INTERFACE:$<INSTALL_PREFIX>/${CMAKE_INSTALL_LIBDIR}/${installed}>"
    PARENT_SCOPE)
  set(${back_end}_plugin_cflags -Rpass-analysis=warpheap "-fpass-plugin=\${libdir}/${installed}" PARENT_SCOPE)
endfunction()
