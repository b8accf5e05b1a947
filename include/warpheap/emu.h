/* Runs GPU kernels on the CPU, as C or C++, with warpheap as their heap. docs/emulator.md lists the dialect.
 * Under nvcc and hipcc this header only defines WH_LAUNCH, so that one source serves all three. */
#ifndef WARPHEAP_EMU_H
#define WARPHEAP_EMU_H

#include <stdlib.h>
#include <warpheap/warpheap.h>

#if defined(__CUDACC__) || defined(__HIP__)

#ifdef __HIP__
#include <hip/hip_runtime.h>
#define WH_WAIT_FOR_DEVICE_ hipDeviceSynchronize
#else
#define WH_WAIT_FOR_DEVICE_ cudaDeviceSynchronize
#endif
#define WH_LAUNCH(kernel, grid, block, ...) (kernel<<<grid, block>>>(__VA_ARGS__), (void)WH_WAIT_FOR_DEVICE_())

#else

#include <warpheap/emu_core.h>

/* NOLINTBEGIN(bugprone-reserved-identifier): these are CUDA's names. */
#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __launch_bounds__(...)

#define threadIdx (wh_emu_self()->thread_index)
#define blockIdx (wh_emu_self()->block_index)
#define blockDim (wh_emu_self()->block_size)
#define gridDim (wh_emu_self()->grid_size)
#define warpSize ((int)wh_emu_self()->warp_size)

#ifdef __cplusplus
struct dim3 : wh_dim3 {
  constexpr dim3(unsigned width = 1, unsigned height = 1, unsigned depth = 1) : wh_dim3{width, height, depth} {}
};

template <class Body>
void wh_emu_launch_body_(const char *name, dim3 grid, dim3 block, Body body) {
  wh_emu_launch_named(name, grid, block, [](void *closure) { (*static_cast<Body *>(closure))(); }, &body);
}

/* The arguments are evaluated once, and each thread gets its own copy. */
#define WH_LAUNCH(kernel, grid, block, ...)                                       \
  [&](auto... wh_arguments_) {                                                    \
    wh_emu_launch_body_(#kernel, grid, block, [&] { kernel(wh_arguments_...); }); \
  }(__VA_ARGS__)
#else
typedef wh_dim3 dim3;

/* In C an initialiser such as {8, 4} leaves the rest zero. */
static inline wh_dim3 wh_emu_shape_(wh_dim3 shape) {
  return (wh_dim3){shape.x, shape.y ? shape.y : 1, shape.z ? shape.z : 1};
}
static inline wh_dim3 wh_emu_line_(unsigned length) { return (wh_dim3){length, 1, 1}; }
#define WH_EMU_DIM3_(size) _Generic((size), wh_dim3: wh_emu_shape_, default: wh_emu_line_)(size)

/* The arguments may take up to 256 bytes. */
#define WH_LAUNCH(kernel, grid, block, ...)                                                        \
  ((__typeof__(1 ? (kernel) : 0))wh_emu_launcher(#kernel, WH_EMU_DIM3_(grid), WH_EMU_DIM3_(block), \
                                                 (wh_emu_function *)(kernel)))(__VA_ARGS__)
#endif

#define __syncthreads wh_emu_sync_block
#define __activemask wh_emu_active_lanes
#define __nanosleep wh_emu_sleep
#define __threadfence() __atomic_thread_fence(__ATOMIC_SEQ_CST)

#define WH_EMU_SECOND_(first, second, ...) second
#define __syncwarp(...) wh_emu_sync_lanes(WH_EMU_SECOND_(0, ##__VA_ARGS__, UINT64_MAX, 0))
#define __ballot_sync(mask, vote) wh_emu_ballot(mask, (vote) != 0)
#define __any_sync(mask, vote) (wh_emu_ballot(mask, (vote) != 0) != 0)
#define __all_sync(mask, vote) (wh_emu_ballot(mask, (vote) == 0) == 0)

/* Any type of up to 8 bytes, bit for bit. */
#define WH_EMU_SHUFFLE_(mask, value, from)                     \
  __extension__({                                              \
    union {                                                    \
      uint64_t bits;                                           \
      __typeof__((value) + 0) typed;                           \
    } wh_word_ = {0};                                          \
    wh_word_.typed = (value);                                  \
    wh_word_.bits = wh_emu_shuffle(mask, wh_word_.bits, from); \
    wh_word_.typed;                                            \
  })

/* A source beyond the warp's ends gives a lane its own value. */
static inline unsigned wh_emu_lane_or_self_(unsigned lane) {
  return lane < wh_emu_self()->warp_size ? lane : wh_emu_self()->lane;
}
#define __shfl_sync(mask, value, lane) WH_EMU_SHUFFLE_(mask, value, (unsigned)(lane) % wh_emu_self()->warp_size)
#define __shfl_up_sync(mask, value, delta) \
  WH_EMU_SHUFFLE_(mask, value, wh_emu_lane_or_self_(wh_emu_self()->lane - (delta)))
#define __shfl_down_sync(mask, value, delta) \
  WH_EMU_SHUFFLE_(mask, value, wh_emu_lane_or_self_(wh_emu_self()->lane + (delta)))
#define __shfl_xor_sync(mask, value, bits) \
  WH_EMU_SHUFFLE_(mask, value, wh_emu_lane_or_self_(wh_emu_self()->lane ^ (bits)))

/* On integers. */
#define WH_EMU_ATOMIC_(builtin, address, value) (wh_emu_yield(), __atomic_##builtin(address, value, __ATOMIC_RELAXED))
#define atomicAdd(address, value) WH_EMU_ATOMIC_(fetch_add, address, value)
#define atomicSub(address, value) WH_EMU_ATOMIC_(fetch_sub, address, value)
#define atomicAnd(address, value) WH_EMU_ATOMIC_(fetch_and, address, value)
#define atomicOr(address, value) WH_EMU_ATOMIC_(fetch_or, address, value)
#define atomicXor(address, value) WH_EMU_ATOMIC_(fetch_xor, address, value)
#define atomicExch(address, value) WH_EMU_ATOMIC_(exchange_n, address, value)
#define atomicCAS(address, expected, value) (wh_emu_yield(), __sync_val_compare_and_swap(address, expected, value))
/* NOLINTEND(bugprone-reserved-identifier) */

#endif
#endif
