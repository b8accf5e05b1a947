/* What OpenMP's entry points need beyond port.h: a thread's place in its team, and the team's on-chip memory. */
#ifndef WH_PORT_TEAM_H
#define WH_PORT_TEAM_H

#include "port/port.h"

/* Not cleared when a kernel starts. */
#define WH_ON_CHIP __attribute__((address_space(3)))
#define WH_UNINITIALISED __attribute__((loader_uninitialized))

enum { WH_MAX_TEAM = 1024 };

/* The atomics have the team's scope: the load acquires, and the swap acquires and releases. */
#ifdef __NVPTX__
enum { WH_WARP = 32 };
WH_INLINE uint32_t wh_thread_in_team(void) { return (uint32_t)__nvvm_read_ptx_sreg_tid_x(); }
WH_INLINE uint32_t wh_team_size(void) { return (uint32_t)__nvvm_read_ptx_sreg_ntid_x(); }

WH_INLINE void *wh_team_load(void *WH_ON_CHIP *word) {
  void *value;
  __asm__ volatile("ld.acquire.cta.shared.u64 %0, [%1];" : "=l"(value) : "l"(word) : "memory");
  return value;
}

WH_INLINE void *wh_team_swap_null(void *WH_ON_CHIP *word, void *value) {
  void *old;
  __asm__ volatile("atom.acq_rel.cta.shared.cas.b64 %0, [%1], 0, %2;" : "=l"(old) : "l"(word), "l"(value) : "memory");
  return old;
}
#else
enum { WH_WARP = __AMDGCN_WAVEFRONT_SIZE };
WH_INLINE uint32_t wh_thread_in_team(void) { return __builtin_amdgcn_workitem_id_x(); }
WH_INLINE uint32_t wh_team_size(void) { return __builtin_amdgcn_workgroup_size_x(); }

WH_INLINE void *wh_team_load(void *WH_ON_CHIP *word) {
  return __scoped_atomic_load_n(word, __ATOMIC_ACQUIRE, __MEMORY_SCOPE_WRKGRP);
}

WH_INLINE void *wh_team_swap_null(void *WH_ON_CHIP *word, void *value) {
  void *old = NULL;
  __scoped_atomic_compare_exchange_n(word, &old, value, false, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE, __MEMORY_SCOPE_WRKGRP);
  return old;
}
#endif

#endif
