# What the back ends' build files share.
include(${CMAKE_CURRENT_LIST_DIR}/wrapped.cmake)

set(WH_SOURCE_DIR ${PROJECT_SOURCE_DIR})
set(WH_INCLUDES ${WH_SOURCE_DIR}/include ${WH_SOURCE_DIR}/device ${WH_SOURCE_DIR}/host)
set(WH_WARNINGS -Wall -Wextra -Wshadow -Wconversion -Wundef $<$<BOOL:${WARPHEAP_WERROR}>:-Werror>)
set(WH_C_WARNINGS ${WH_WARNINGS} -Wpedantic -Wstrict-prototypes -Wmissing-prototypes)

set(WH_DEVICE_SOURCES
  heap/cursor.c heap/heap.c heap/owners.c heap/page.c heap/room.c heap/small.c heap/small_search.c heap/span.c
  heap/span_search.c heap/turns.c safe/books.c safe/bytes.c safe/contents.c safe/counters.c
  safe/faults.c safe/guards.c safe/profiled.c safe/safe.c safe/sites.c
  safe/watched.c sharing/chain.c abi/extras.c)
file(GLOB_RECURSE WH_DEVICE_FILES CONFIGURE_DEPENDS ${WH_SOURCE_DIR}/device/* ${WH_SOURCE_DIR}/include/*)
file(GLOB WH_MODULE_SOURCES CONFIGURE_DEPENDS ${WH_SOURCE_DIR}/host/runtime/module/*.c)
set(WH_GPU_SOURCES ${WH_SOURCE_DIR}/host/runtime/gpu/device_calls.c ${WH_SOURCE_DIR}/host/runtime/gpu/driver.c)

function(wh_own_target target)
  target_include_directories(${target} PRIVATE ${WH_INCLUDES})
  target_include_directories(${target} INTERFACE
    $<BUILD_INTERFACE:${WH_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_compile_definitions(${target} PRIVATE $<$<COMPILE_LANGUAGE:C>:_GNU_SOURCE>)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:C>:${WH_C_WARNINGS}>")
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON
    C_VISIBILITY_PRESET hidden CUDA_VISIBILITY_PRESET hidden)
endfunction()

# Writes a source file that includes all the device code, and a back end's own, as one unit.
function(wh_device_unit path)
  set(sources ${WH_DEVICE_SOURCES} ${ARGN})
  list(TRANSFORM sources REPLACE "(.+)" "#include \"\\1\"\n")
  string(JOIN "" text "#define WH_ONE_UNIT\n" ${sources})
  file(CONFIGURE OUTPUT ${path} CONTENT "${text}")
endfunction()

# The vendor's runtime must know our device code before a static constructor can launch a kernel, so the archive's
# constructors go before the program's.
function(wh_register_first target)
  add_custom_command(TARGET ${target} POST_BUILD VERBATIM
    COMMAND ${CMAKE_OBJCOPY} --rename-section .init_array=.init_array.00200 $<TARGET_FILE:${target}>)
endfunction()

# Makes warpheap_<back_end> the target that users link, and writes its pkg-config file.
function(wh_export_back_end back_end)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "TITLE" "CFLAGS;LIBS")
  set(target warpheap_${back_end})
  wh_own_target(${target})
  target_compile_definitions(${target} PRIVATE wh_this_module=wh_${back_end}_module wh_this_driver=wh_${back_end}_driver)
  target_link_libraries(${target} PUBLIC warpheap_runtime)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME warpheap-${back_end} EXPORT_NAME ${back_end})
  add_library(warpheap::${back_end} ALIAS ${target})
  install(TARGETS ${target} EXPORT warpheap)

  list(JOIN arg_CFLAGS " " cflags)
  list(JOIN arg_LIBS " " libs)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR} OUTPUT_VARIABLE to_include)
  configure_file(${WH_SOURCE_DIR}/cmake/warpheap.pc.in warpheap-${back_end}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/warpheap-${back_end}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
