/* warpheap's device calls, for regions that run on the host. There they use the C library's heap. */
#include <stdlib.h>
#include <warpheap/warpheap.h>

#define CALLER const char *, const char *

void *wh_malloc_at_(size_t size, CALLER) { return malloc(size ? size : 1); }

void *wh_malloc_marked_(size_t size, const char *label, const char *place) { return wh_malloc_at_(size, label, place); }
void wh_reach_(CALLER, int) {}

void *wh_free_at_(void *p, CALLER) {
  free(p);
  return nullptr;
}

void *wh_aligned_alloc_at_(size_t alignment, size_t size, CALLER) {
  void *block = nullptr;
  if (alignment == 1 || alignment == 2 || alignment == 4) alignment = sizeof block;
  return posix_memalign(&block, alignment, size ? size : 1) == 0 ? block : nullptr;
}

void *wh_calloc_at_(size_t count, size_t size, CALLER) { return count && size ? calloc(count, size) : malloc(1); }
void *wh_realloc_at_(void *p, size_t size, CALLER) { return realloc(p, size ? size : 1); }
void *wh_keep(void *p) { return p; }

#define WH_EXPORT
#include "abi/by_address.h"
