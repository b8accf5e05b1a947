/* Linked over a copy of LLVM's device runtime, in which the two functions wrapped here have been renamed. Without
 * link-time optimisation that copy goes into every object file, so this holds no state. The entry points keep their
 * names, so that LLVM still moves what it can from them to registers. */
#include <stdint.h>

#include "sharing/openmp_team.h"

int32_t wh_llvm_target_init(void *kernel, void *launch);
void wh_llvm_target_deinit(void);
int8_t __kmpc_is_spmd_exec_mode(void);

int32_t __kmpc_target_init(void *kernel, void *launch);
void __kmpc_target_deinit(void);
void *__kmpc_alloc_shared(uint64_t size);
void __kmpc_free_shared(void *frame, uint64_t size);

int32_t __kmpc_target_init(void *kernel, void *launch) {
  enum { RUNS_THE_REGION = -1 };
  int32_t role = wh_llvm_target_init(kernel, launch);
  if (role == RUNS_THE_REGION) wh_team_begin(__kmpc_is_spmd_exec_mode());
  return role;
}

void __kmpc_target_deinit(void) {
  wh_team_end(__kmpc_is_spmd_exec_mode());
  wh_llvm_target_deinit();
}

void *__kmpc_alloc_shared(uint64_t size) { return wh_team_push(size); }
void __kmpc_free_shared(void *frame, uint64_t size) { wh_team_pop(frame, size); }
