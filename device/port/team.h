/* What OpenMP's entry points need beyond port.h: a thread's place in its team, and the team's on-chip memory. */
#ifndef WH_PORT_TEAM_H
#define WH_PORT_TEAM_H

#include "port/port.h"

/* Not cleared when a kernel starts. */
#define WH_ON_CHIP __attribute__((address_space(3)))
#define WH_UNINITIALISED __attribute__((loader_uninitialized))

enum { WH_MAX_TEAM = 1024 };

#ifdef __NVPTX__
WH_INLINE uint32_t wh_thread_in_team(void) { return (uint32_t)__nvvm_read_ptx_sreg_tid_x(); }
#else
WH_INLINE uint32_t wh_thread_in_team(void) { return __builtin_amdgcn_workitem_id_x(); }
#endif

#endif
