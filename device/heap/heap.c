#include "heap/heap.h"

WH_CONSTANT wh_heap wh_the_heap;

#if defined(__CUDACC__) || defined(__HIP__) || defined(WH_EMULATED)
/* For the host, which names the variable by this address when it publishes a heap. */
#ifdef __cplusplus
extern "C"
#endif
    void *wh_heap_symbol(void);
void *wh_heap_symbol(void) { return &wh_the_heap; }
#endif
