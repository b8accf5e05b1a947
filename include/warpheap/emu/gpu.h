/* Part of <warpheap/emu.h>: its macros under nvcc and hipcc. */
#ifndef WARPHEAP_EMU_GPU_H
#define WARPHEAP_EMU_GPU_H

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define WH_WAIT_FOR_DEVICE_ hipDeviceSynchronize
#else
#define WH_WAIT_FOR_DEVICE_ cudaDeviceSynchronize
#endif

#define WH_LAUNCH_(name, kernel, grid, block, bytes, ...) \
  (WH_BARE_ kernel<<<grid, block, bytes>>>(__VA_ARGS__), (void)WH_WAIT_FOR_DEVICE_())

/* One type for the array, whatever a template's kernels keep in it. */
#define WH_DYNAMIC_SHARED(type, name)                                                \
  extern __shared__ __attribute__((aligned(16))) unsigned char wh_dynamic_shared_[]; \
  type *const name = (type *)wh_dynamic_shared_

#endif
