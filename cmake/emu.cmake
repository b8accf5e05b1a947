find_library(WARPHEAP_DW dw)
find_path(WARPHEAP_VALGRIND valgrind/memcheck.h)
if(NOT WARPHEAP_DW OR NOT WARPHEAP_VALGRIND)
  set(missing "libdw or Valgrind's headers were not found (Debian: libdw-dev valgrind)")
  return()
endif()

set(emu_wrappers ${WH_SOURCE_DIR}/device/abi/emu_libc.c ${WH_SOURCE_DIR}/device/abi/emu_new.c)
wh_wrap_flags(wrap ${emu_wrappers})
# Shared libraries on the link line need the wrappers to exist, even if the program calls none.
string(APPEND wrap ",--wrap=__assert_fail,--undefined=__wrap___assert_fail,--undefined=__wrap_malloc,--undefined=__wrap__Znwm")
file(GLOB emu_sources CONFIGURE_DEPENDS ${WH_SOURCE_DIR}/host/emu/*.c)
wh_device_unit(${PROJECT_BINARY_DIR}/device_emu.c)
add_library(warpheap_emu STATIC ${PROJECT_BINARY_DIR}/device_emu.c ${emu_wrappers} ${WH_MODULE_SOURCES}
  ${emu_sources})
target_compile_definitions(warpheap_emu PRIVATE WH_EMULATED WH_EMU_LIBRARY)
# The heap reads and writes the guards that it has poisoned, and orders memory by fences, which TSan does not know.
set_source_files_properties(${PROJECT_BINARY_DIR}/device_emu.c PROPERTIES COMPILE_OPTIONS -fno-sanitize=address,thread)
target_include_directories(warpheap_emu SYSTEM PRIVATE ${WARPHEAP_VALGRIND})
# Otherwise each use of a thread-local variable is compiled as a call, in case the archive goes into a shared library.
include(CheckCCompilerFlag)
check_c_compiler_flag(-mtls-dialect=gnu2 WH_HAS_TLS_DESCRIPTORS)
target_compile_options(warpheap_emu PRIVATE $<$<BOOL:${WH_HAS_TLS_DESCRIPTORS}>:-mtls-dialect=gnu2>)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  target_compile_options(warpheap_emu PRIVATE -mpopcnt)
endif()
target_link_libraries(warpheap_emu PUBLIC ${WARPHEAP_DW} stdc++)
target_link_options(warpheap_emu INTERFACE LINKER:${wrap})

# A host compiler deletes allocations that it thinks unused.
set(emu_flags -fno-builtin-malloc -fno-builtin-calloc -fno-builtin-realloc -fno-builtin-aligned_alloc -fno-builtin-free)
target_compile_options(warpheap_emu INTERFACE "$<$<COMPILE_LANGUAGE:C,CXX>:${emu_flags}>")
# With blocks, WH_LAUNCH can inline a kernel in C. pkg-config cannot say so, since gcc refuses the flag.
target_compile_options(warpheap_emu INTERFACE $<$<COMPILE_LANG_AND_ID:C,Clang>:-fblocks>)

wh_export_back_end(emu TITLE "the CPU warp emulator" CFLAGS ${emu_flags}
  LIBS -lwarpheap-emu -lwarpheap -ldw -lstdc++ "-Wl,-rpath,\${libdir},${wrap}")
