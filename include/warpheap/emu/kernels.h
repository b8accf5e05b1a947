/* Part of <warpheap/emu.h>: qualifiers, shapes and launches. */
#ifndef WARPHEAP_EMU_KERNELS_H
#define WARPHEAP_EMU_KERNELS_H

#include <warpheap/emu/inner.h>
#ifndef __cplusplus
#include <warpheap/emu/c_launch.h>
#endif

#define __global__
#define __device__
#define __host__
#define __constant__
#define __managed__
#define __grid_constant__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
/* Empty, since the system's headers use it as an attribute's name. */
#define __noinline__

#define WH_DYNAMIC_SHARED(type, name) type *const name = (type *)wh_emu_here_.dynamic_shared

#ifdef __cplusplus

#define __forceinline__ inline
#define __shared__ __attribute__((aligned(WH_EMU_SHARED_ALIGNMENT_))) thread_local

struct dim3 : wh_dim3 {
  constexpr dim3(unsigned width = 1, unsigned height = 1, unsigned depth = 1) : wh_dim3{width, height, depth} {}
  constexpr dim3(wh_dim3 shape) : wh_dim3(shape) {}
};

/* The kernel is inlined into the loops. Its arguments are copied out first, so that they can stay in registers. */
template <class Body>
__attribute__((flatten)) void wh_emu_in_plane_(void *closure) {
  Body body = *static_cast<Body *>(closure);
  WH_EMU_EACH_IN_PLANE_(body())
}

template <class Body>
__attribute__((flatten)) void wh_emu_in_lane_(void *closure) {
  WH_EMU_EACH_IN_LANE_((*static_cast<Body *>(closure))())
}

template <class Body>
void wh_emu_launch_body_(const char *name, dim3 grid, dim3 block, size_t shared_bytes, Body body) {
  wh_emu_start_({name, grid, block, shared_bytes}, {wh_emu_in_plane_<Body>, wh_emu_in_lane_<Body>, &body});
}

/* A copy that is made in a kernel must allocate nothing, so any other kind of argument is passed by reference. */
template <class T, bool = __is_trivially_copyable(T)>
struct wh_emu_argument_ {
  T value;
};
template <class T>
struct wh_emu_argument_<T, false> {
  T &value;
};

#define WH_LAUNCH_(name, kernel, grid, block, bytes, ...)                                      \
  [&](auto... wh_arguments_) {                                                                 \
    [&](auto... wh_held_) {                                                                    \
      wh_emu_launch_body_(name, grid, block, bytes,                                            \
                          [&, wh_held_...]() mutable { WH_BARE_ kernel(wh_held_.value...); }); \
    }(wh_emu_argument_<decltype(wh_arguments_)>{wh_arguments_}...);                            \
  }(__VA_ARGS__)

#else

/* What the dialect lacks must not compile. */
#pragma GCC diagnostic error "-Wimplicit-function-declaration"

/* In C a plain inline function has no definition to fall back on. */
#define __forceinline__ inline __attribute__((always_inline))
#define __shared__ __attribute__((aligned(WH_EMU_SHARED_ALIGNMENT_))) static __thread

typedef wh_dim3 dim3;

#endif
#endif
