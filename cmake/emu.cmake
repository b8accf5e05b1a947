find_library(WARPHEAP_BOOST_CONTEXT boost_context)
find_library(WARPHEAP_DW dw)
if(NOT WARPHEAP_BOOST_CONTEXT OR NOT WARPHEAP_DW)
  set(missing "Boost.Context or libdw was not found (Debian: libboost-context-dev libdw-dev)")
  return()
endif()

set(emu_wrappers ${WH_SOURCE_DIR}/device/abi/emu_libc.c ${WH_SOURCE_DIR}/device/abi/emu_new.c)
wh_wrap_flags(wrap ${emu_wrappers})
# Shared libraries on the link line need the wrappers to exist, even if the program calls none.
string(APPEND wrap ",--undefined=__wrap_malloc,--undefined=__wrap__Znwm")
wh_device_unit(${PROJECT_BINARY_DIR}/device_emu.c)
add_library(warpheap_emu STATIC ${PROJECT_BINARY_DIR}/device_emu.c ${emu_wrappers} ${WH_MODULE_SOURCES}
  host/emu/c_launcher.c host/emu/collectives.c host/emu/driver.c host/emu/fiber.c host/emu/launch.c host/emu/lines.c
  host/emu/scheduler.c)
target_compile_definitions(warpheap_emu PRIVATE WH_EMULATED)
target_link_libraries(warpheap_emu PUBLIC ${WARPHEAP_BOOST_CONTEXT} ${WARPHEAP_DW} stdc++)
target_link_options(warpheap_emu INTERFACE LINKER:${wrap})

# A host compiler deletes allocations that it thinks unused.
set(emu_flags -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-realloc -fno-builtin-aligned_alloc -fno-builtin-free)
target_compile_options(warpheap_emu INTERFACE "$<$<COMPILE_LANGUAGE:C,CXX>:${emu_flags}>")

wh_export_back_end(emu TITLE "the CPU warp emulator" CFLAGS ${emu_flags}
  LIBS -lwarpheap-emu -lwarpheap -lboost_context -ldw -lstdc++ "-Wl,-rpath,\${libdir},${wrap}")
