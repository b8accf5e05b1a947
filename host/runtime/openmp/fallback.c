/* warpheap's device calls, for regions that run on the host. There they use the C library's heap. */
#include <stdlib.h>
#include <warpheap/warpheap.h>

void *SafeMalloc(size_t size, const char *label) {
  (void)label;
  return malloc(size ? size : 1);
}

void *SafeFree(void *p, const char *label) {
  (void)label;
  free(p);
  return NULL;
}

void *wh_aligned_alloc(size_t alignment, size_t size) {
  void *block = NULL;
  if (alignment == 1 || alignment == 2 || alignment == 4) alignment = sizeof block;
  return posix_memalign(&block, alignment, size ? size : 1) == 0 ? block : NULL;
}

void *wh_calloc(size_t count, size_t size) { return count && size ? calloc(count, size) : malloc(1); }
void *wh_realloc(void *p, size_t size) { return realloc(p, size ? size : 1); }
