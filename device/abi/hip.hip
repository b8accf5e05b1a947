// HIP's malloc, free, new and delete are inlines over __ockl_dm_alloc and __ockl_dm_dealloc. Redefining those would
// lose to AMD's bitcode when optimising, so our compile flags rename them to these.
#include <warpheap/warpheap.h>

#include <new>

#include "safe/safe.h"

WH_EXPORT unsigned long long wh_hip_malloc(unsigned long long size) {
  return (uintptr_t)wh_safe_malloc(size, WH_GRANULE, wh_called(nullptr, "malloc@"));
}
// NOLINTNEXTLINE(performance-no-int-to-ptr): AMD's signature
WH_EXPORT void wh_hip_free(unsigned long long block) { wh_safe_free((void *)block, wh_called(nullptr, "free@")); }

// clang compiles new and delete of over-aligned types to these, and HIP defines none of them.
#define WH_OPERATOR __attribute__((device, weak))
WH_OPERATOR void *operator new(size_t size, std::align_val_t alignment) {
  return wh_safe_malloc_aligned(size, static_cast<size_t>(alignment), wh_called(nullptr, "new@"));
}
WH_OPERATOR void *operator new[](size_t size, std::align_val_t alignment) { return operator new(size, alignment); }
WH_OPERATOR void operator delete(void *block, std::align_val_t /*alignment*/) noexcept {
  wh_free_at_(block, nullptr, "delete@");
}
WH_OPERATOR void operator delete[](void *block, std::align_val_t /*alignment*/) noexcept {
  wh_free_at_(block, nullptr, "delete@");
}
WH_OPERATOR void operator delete(void *block, size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  wh_free_at_(block, nullptr, "delete@");
}
WH_OPERATOR void operator delete[](void *block, size_t /*size*/, std::align_val_t /*alignment*/) noexcept {
  wh_free_at_(block, nullptr, "delete@");
}
