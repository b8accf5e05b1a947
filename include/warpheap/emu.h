/* Runs GPU kernels on the CPU, as C or C++, with warpheap as their heap. docs/emulator.md lists the dialect.
 * Under nvcc and hipcc this header adds only what lets one source serve all three. */
#ifndef WARPHEAP_EMU_H
#define WARPHEAP_EMU_H

#include <assert.h>
#include <stdlib.h>
#include <warpheap/warpheap.h>

/* Each returns when the kernel has ended. The arguments are evaluated once, and each thread gets its own copy.
 *
 *   WH_LAUNCH(kernel, grid, block, arguments...)                  kernel<<<grid, block>>>(arguments...)
 *   WH_LAUNCH_SHARED(kernel, grid, block, bytes, arguments...)    kernel<<<grid, block, bytes>>>(arguments...)
 *   WH_DYNAMIC_SHARED(type, name);                                extern __shared__ type name[];  */
#define WH_LAUNCH(kernel, grid, block, ...) WH_LAUNCH_(#kernel, (kernel), (grid), (block), 0, __VA_ARGS__)
#define WH_LAUNCH_SHARED(kernel, grid, block, bytes, ...) \
  WH_LAUNCH_(#kernel, (kernel), (grid), (block), (bytes), __VA_ARGS__)
#define WH_BARE_(...) __VA_ARGS__

#if defined(__CUDACC__) || defined(__HIP__)
#include <warpheap/emu/gpu.h>
#else
#include <warpheap/emu/atomics.h>
#include <warpheap/emu/bits.h>
#include <warpheap/emu/collectives.h>
#include <warpheap/emu/host.h>
#include <warpheap/emu/kernels.h>
#endif

#endif
