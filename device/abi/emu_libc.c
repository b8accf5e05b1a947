#include "abi/emu_wrap.h"

WH_WRAP_ALLOCATE(malloc, (size_t size), (size), SafeMalloc(size, "malloc"))
WH_WRAP_ALLOCATE(calloc, (size_t count, size_t size), (count, size), wh_calloc(count, size))
WH_WRAP_ALLOCATE(realloc, (void *p, size_t size), (p, size), wh_realloc(p, size))
WH_WRAP_ALLOCATE(aligned_alloc, (size_t alignment, size_t size), (alignment, size), wh_aligned_alloc(alignment, size))
WH_WRAP_FREE(free, (void *p), (p), "free")
