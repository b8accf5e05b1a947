/* AMD GPUs with 32 or 64 lanes, from clang's builtins. port.h has the contract.
 * A wave runs in lock step, so groups of lanes with different masks may be in one collective at once. */
#ifndef WH_PORT_AMDGCN_H
#define WH_PORT_AMDGCN_H

#define WH_UNROLL _Pragma("unroll")
#define WH_NO_UNROLL _Pragma("unroll 1")

/* clang has these builtins in every language, but names their scopes only in HIP. */
#define WH_AGENT_SCOPE 4
#define WH_ATOMIC(builtin, ...) __hip_atomic_##builtin(__VA_ARGS__, WH_AGENT_SCOPE)
#include "port/builtins.h"

/* NOLINTBEGIN(readability-non-const-parameter): the builtins write through `word`. */
WH_INLINE uint64_t wh_fetch_max(uint64_t *word, uint64_t value) {
  return WH_ATOMIC(fetch_max, word, value, __ATOMIC_RELAXED);
}
WH_INLINE uint64_t wh_fetch_min_signed(uint64_t *word, uint64_t value) {
  return (uint64_t)WH_ATOMIC(fetch_min, (int64_t *)word, (int64_t)value, __ATOMIC_RELAXED);
}
WH_INLINE uint64_t wh_compare_swap(uint64_t *word, uint64_t expected, uint64_t value) {
  WH_ATOMIC(compare_exchange_strong, word, &expected, value, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  return expected;
}
/* NOLINTEND(readability-non-const-parameter) */

WH_INLINE uint32_t wh_lane(void) { return __builtin_amdgcn_mbcnt_hi(~0U, __builtin_amdgcn_mbcnt_lo(~0U, 0)); }
WH_INLINE wh_lanes wh_lanes_below(void) { return ((wh_lanes)1 << wh_lane()) - 1; }

WH_INLINE wh_lanes wh_ballot(wh_lanes lanes, bool vote) {
  enum { NOT_EQUAL = 33 }; /* LLVM's ICMP_NE */
  return __builtin_amdgcn_uicmp(vote, 0, NOT_EQUAL) & lanes;
}

WH_INLINE wh_lanes wh_active_lanes(void) { return wh_ballot(~(wh_lanes)0, true); }

WH_INLINE uint32_t wh_spread(void) {
  uint32_t block = __builtin_amdgcn_workgroup_id_x() + __builtin_amdgcn_workgroup_id_y() * 37;
  uint32_t thread =
      __builtin_amdgcn_workitem_id_x() + __builtin_amdgcn_workitem_id_y() * __builtin_amdgcn_workgroup_size_x();
  return block + thread / 32 * 5;
}

WH_INLINE uint32_t wh_thread_number(void) {
  uint32_t row =
      __builtin_amdgcn_workitem_id_z() * __builtin_amdgcn_workgroup_size_y() + __builtin_amdgcn_workitem_id_y();
  return row * __builtin_amdgcn_workgroup_size_x() + __builtin_amdgcn_workitem_id_x();
}

WH_INLINE uint64_t wh_block_number(void) {
  uint32_t width = (__builtin_amdgcn_grid_size_x() - 1) / __builtin_amdgcn_workgroup_size_x() + 1;
  uint32_t height = (__builtin_amdgcn_grid_size_y() - 1) / __builtin_amdgcn_workgroup_size_y() + 1;
  uint64_t row = (uint64_t)__builtin_amdgcn_workgroup_id_z() * height + __builtin_amdgcn_workgroup_id_y();
  return row * width + __builtin_amdgcn_workgroup_id_x();
}

/* HIP: the dispatch packet's group_segment_size. OpenMP: hidden_dynamic_lds_size, of code object version 5. */
WH_INLINE uint32_t wh_kernel_tag(void) {
  typedef const __attribute__((address_space(4))) uint32_t *words;
#ifdef __HIP__
  return ((words)__builtin_amdgcn_dispatch_ptr())[28 / 4];
#else
  return ((words)__builtin_amdgcn_implicitarg_ptr())[120 / 4];
#endif
}

/* The packet's number in its queue. clang 15 has no builtin for it. */
#define WH_PORT_LAUNCH_NUMBER
WH_EXPORT uint64_t wh_dispatch_id(void) __asm__("llvm.amdgcn.dispatch.id");
WH_INLINE uint32_t wh_launch_number(void) { return (uint32_t)wh_dispatch_id() + 1; }

WH_INLINE uint32_t wh_shuffle(wh_lanes, uint32_t value, uint32_t from) {
  return (uint32_t)__builtin_amdgcn_ds_bpermute((int)(from % __AMDGCN_WAVEFRONT_SIZE * 4), (int)value);
}

WH_INLINE void wh_sync(wh_lanes) {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "wavefront");
  __builtin_amdgcn_wave_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "wavefront");
}

WH_INLINE void wh_fence(void) { __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, "agent"); }
WH_INLINE void wh_fence_host(void) { __builtin_amdgcn_fence(__ATOMIC_ACQ_REL, ""); }

[[noreturn]] WH_INLINE void wh_trap(void) { __builtin_trap(); }

WH_INLINE void wh_pause(uint32_t nanoseconds) {
  /* One unit of s_sleep is 64 cycles. */
  for (uint32_t slept = 0; slept < nanoseconds; slept += 128) __builtin_amdgcn_s_sleep(3);
}

#endif
