#include "abi/emu_wrap.h"

WH_WRAP_ALLOCATE(malloc, (size_t size), (size), WH_EMU_MALLOC(size, "malloc"))
WH_WRAP_ALLOCATE(calloc, (size_t count, size_t size), (count, size), wh_calloc_at_(count, size, "calloc", WH_CALLER))
WH_WRAP_ALLOCATE(realloc, (void *p, size_t size), (p, size), wh_realloc_at_(p, size, "realloc", WH_CALLER))
WH_WRAP_ALLOCATE(aligned_alloc, (size_t alignment, size_t size), (alignment, size),
                 wh_aligned_alloc_at_(alignment, size, "aligned_alloc", WH_CALLER))
WH_WRAP_FREE(free, (void *p), (p), "free")
