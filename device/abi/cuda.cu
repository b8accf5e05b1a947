// What nvcc compiles malloc, free, new and delete to. A definition here replaces the driver's.
#include "safe/safe.h"

#ifdef __CUDA_ARCH__  // nvcc would otherwise give the host a malloc that exits
WH_EXPORT void *malloc(size_t size) noexcept { return wh_safe_malloc(size, WH_GRANULE, wh_called(nullptr, "malloc@")); }
WH_EXPORT void free(void *block) noexcept { wh_safe_free(block, wh_called(nullptr, "free@")); }
WH_EXPORT void *__cuda_syscall_aligned_malloc(size_t size, size_t alignment) {
  return wh_safe_malloc_aligned(size, alignment, wh_called(nullptr, "aligned malloc@"));
}
#endif

// See <warpheap/cuda_link_check.h>.
extern "C" {
extern __device__ const char warpheap_must_be_built_for_this_architecture = 0;
}
