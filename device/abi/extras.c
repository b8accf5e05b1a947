/* The allocation calls that the vendors' device libraries lack. */
#include <warpheap/warpheap.h>

#include "safe/safe.h"

WH_EXPORT void *wh_aligned_alloc(size_t alignment, size_t size) {
  return wh_safe_malloc_aligned(size, alignment, "aligned_alloc");
}
WH_EXPORT void *wh_calloc(size_t count, size_t size) { return wh_allocate_zeros(count, size, 1, "calloc"); }
WH_EXPORT void *wh_realloc(void *p, size_t size) { return wh_reallocate(p, size, 1, "realloc"); }
