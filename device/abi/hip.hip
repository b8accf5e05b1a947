// HIP's malloc, free, new and delete are inlines over __ockl_dm_alloc and __ockl_dm_dealloc. Redefining those would
// lose to AMD's bitcode when optimising, so our compile flags rename them to these.
#include "safe/safe.h"

WH_EXPORT unsigned long long wh_hip_malloc(unsigned long long size) {
  return (uintptr_t)wh_safe_malloc(size, WH_GRANULE, "malloc");
}
WH_EXPORT void wh_hip_free(unsigned long long block) { wh_safe_free((void *)block, "free"); }
