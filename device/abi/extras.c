/* The allocation calls that the vendors' device libraries lack. */
#include "safe/safe.h"

WH_EXPORT void *wh_aligned_alloc_at_(size_t alignment, size_t size, const char *label, const char *place) {
  return wh_safe_malloc_aligned(size, alignment, wh_called(label, place));
}
WH_EXPORT void *wh_calloc_at_(size_t count, size_t size, const char *label, const char *place) {
  return wh_allocate_zeros(count, size, 1, wh_called(label, place));
}
WH_EXPORT void *wh_realloc_at_(void *p, size_t size, const char *label, const char *place) {
  return wh_reallocate(p, size, 1, wh_called(label, place));
}

#include "abi/by_address.h"
