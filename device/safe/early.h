/* Under OpenMP, constructors of global objects run while the image is loaded, before the host can publish a heap. They
 * take from a static array as large as CUDA's own heap, to which only the last block can return. */
#ifndef WH_SAFE_EARLY_H
#define WH_SAFE_EARLY_H

#include "heap/heap.h"

#ifdef WH_HAS_EARLY_BLOCKS
/* One thread runs the constructors. Any may free their blocks later, which then does nothing. */
WH_FUNCTION void *wh_early_take(size_t size, size_t alignment);
WH_FUNCTION void wh_early_give(void *block);

/* Zero for any other pointer. */
WH_FUNCTION size_t wh_early_capacity(const void *block);
#else
#define wh_early_take(size, alignment) nullptr
#define wh_early_give(block) (void)0
#define wh_early_capacity(block) 0
#endif

#endif
