/* A stack for each thread of an OpenMP team. LLVM's device runtime calls these through abi/openmp_hooks.c. */
#ifndef WH_SHARING_OPENMP_TEAM_H
#define WH_SHARING_OPENMP_TEAM_H

#include <stddef.h>

/* They never call back into the program, which keeps LLVM's analysis of a kernel sharp. */
#define WH_HOOK __attribute__((leaf, nothrow))

/* When a kernel starts and ends: every thread in SPMD mode, else only the team's main thread. */
WH_HOOK void wh_team_begin(int spmd);
WH_HOOK void wh_team_end(int spmd);

WH_HOOK void *wh_team_push(size_t size);
WH_HOOK void wh_team_pop(void *frame, size_t size);

#endif
