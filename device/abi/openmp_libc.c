/* malloc and its kin for OpenMP. clang's headers build new and delete on them. */
#include <warpheap/warpheap.h>

#include "abi/openmp.h"
#include "safe/safe.h"

/* Constructors of global objects run while the image is loaded, before the host can publish a heap. They take from
 * here, as much as CUDA's own heap has, and never give back. */
enum { EARLY_BYTES = 8 << 20 };
static __attribute__((aligned(WH_GRANULE))) char early[EARLY_BYTES];
static uint64_t early_used;

WH_PRIVATE WH_OUT_OF_LINE void *take_early(size_t size) {
  if (size > EARLY_BYTES) return NULL;
  uint64_t bytes = wh_whole_granules(size ? size : 1);
  uint64_t before = __atomic_fetch_add(&early_used, bytes, __ATOMIC_RELAXED);
  return before + bytes <= EARLY_BYTES ? early + before : NULL;
}

WH_OUT_OF_LINE void *malloc(size_t size) {
  return WH_RARELY(!wh_the_heap.control) ? take_early(size) : wh_safe_malloc(size, WH_GRANULE, "malloc");
}

WH_OUT_OF_LINE void free(void *block) {
  if ((uintptr_t)block - (uintptr_t)early >= EARLY_BYTES) wh_safe_free(block, "free");
}

void *calloc(size_t count, size_t size) { return wh_calloc(count, size); }
void *realloc(void *block, size_t size) { return wh_realloc(block, size); }
void *aligned_alloc(size_t alignment, size_t size) { return wh_aligned_alloc(alignment, size); }

/* new and delete for over-aligned types, by their mangled names. A program's own come first. */
#define OPERATOR(result, name, parameters) \
  result name parameters;                  \
  __attribute__((weak)) result name parameters
#define UNUSED __attribute__((unused))
OPERATOR(void *, _ZnwmSt11align_val_t, (size_t size, size_t alignment)) { return wh_aligned_alloc(alignment, size); }
OPERATOR(void *, _ZnamSt11align_val_t, (size_t size, size_t alignment)) { return wh_aligned_alloc(alignment, size); }
OPERATOR(void, _ZdlPvSt11align_val_t, (void *block, UNUSED size_t alignment)) { free(block); }
OPERATOR(void, _ZdaPvSt11align_val_t, (void *block, UNUSED size_t alignment)) { free(block); }
OPERATOR(void, _ZdlPvmSt11align_val_t, (void *block, UNUSED size_t size, UNUSED size_t alignment)) { free(block); }
OPERATOR(void, _ZdaPvmSt11align_val_t, (void *block, UNUSED size_t size, UNUSED size_t alignment)) { free(block); }
