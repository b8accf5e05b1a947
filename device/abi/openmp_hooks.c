/* Linked over a copy of LLVM's device runtime, in which the three functions wrapped here have been renamed. Without
 * link-time optimisation that copy goes into every object file, so this holds no state. The entry points keep their
 * names, so that LLVM still moves what it can from them to registers. */
#include <stdint.h>

#include "sharing/openmp_team.h"

int32_t wh_llvm_target_init(void *kernel, void *launch);
void wh_llvm_target_deinit(void);
bool wh_llvm_kernel_parallel(void **work);

int32_t __kmpc_target_init(void *kernel, void *launch);
void __kmpc_target_deinit(void);
bool __kmpc_kernel_parallel(void **work);
void *__kmpc_alloc_shared(uint64_t size);
void __kmpc_free_shared(void *frame, uint64_t size);

__attribute__((flatten)) int32_t __kmpc_target_init(void *kernel, void *launch) {
  wh_team_begin();
  return wh_llvm_target_init(kernel, launch);
}

__attribute__((flatten)) void __kmpc_target_deinit(void) {
  wh_team_end();
  wh_llvm_target_deinit();
}

/* In generic mode, workers never reach __kmpc_target_deinit. They leave when this has no work for them. */
__attribute__((flatten, noinline)) bool __kmpc_kernel_parallel(void **work) {
  bool takes_part = wh_llvm_kernel_parallel(work);
  if (!*work) wh_team_end();
  return takes_part;
}

__attribute__((noinline)) void *__kmpc_alloc_shared(uint64_t size) { return wh_team_push(size); }
__attribute__((noinline)) void __kmpc_free_shared(void *frame, uint64_t size) { wh_team_pop(frame, size); }

int wh_marks_wanted_(void) { return (int)wh_the_heap.marks_wanted; }
