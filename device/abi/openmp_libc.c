/* malloc and its kin for OpenMP. clang's headers build new and delete on them. */
#include <warpheap/warpheap.h>

#include "safe/safe.h"

void *malloc(size_t size);
void free(void *block);
void *calloc(size_t count, size_t size);
void *realloc(void *block, size_t size);
void *aligned_alloc(size_t alignment, size_t size);

void *wh_llvm_malloc(size_t size);

WH_OUT_OF_LINE void *malloc(size_t size) { return wh_safe_malloc(size, WH_GRANULE, wh_called(nullptr, "malloc@")); }
WH_OUT_OF_LINE void free(void *block) { wh_safe_free(block, wh_called(nullptr, "free@")); }
void *calloc(size_t count, size_t size) { return (wh_calloc)(count, size); }
void *realloc(void *block, size_t size) { return (wh_realloc)(block, size); }
void *aligned_alloc(size_t alignment, size_t size) { return (wh_aligned_alloc)(alignment, size); }

/* What our copy of LLVM's runtime calls for itself. It leaves some of these blocks, which no program can help. */
void *wh_llvm_malloc(size_t size) { return wh_keep(SafeMalloc(size, "OpenMP runtime")); }

/* new and delete for over-aligned types, by their mangled names. A program's own come first. */
#define OPERATOR(result, name, parameters) \
  result name parameters;                  \
  __attribute__((weak)) result name parameters
OPERATOR(void *, _ZnwmSt11align_val_t, (size_t size, size_t alignment)) {
  return wh_aligned_alloc_at_(alignment, size, nullptr, "new@");
}
OPERATOR(void *, _ZnamSt11align_val_t, (size_t size, size_t alignment)) {
  return wh_aligned_alloc_at_(alignment, size, nullptr, "new@");
}
OPERATOR(void, _ZdlPvSt11align_val_t, (void *block, size_t)) { free(block); }
OPERATOR(void, _ZdaPvSt11align_val_t, (void *block, size_t)) { free(block); }
OPERATOR(void, _ZdlPvmSt11align_val_t, (void *block, size_t, size_t)) { free(block); }
OPERATOR(void, _ZdaPvmSt11align_val_t, (void *block, size_t, size_t)) { free(block); }
