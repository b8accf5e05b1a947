/* The program's calls that size the heap or end its life. */
#include "runtime/gpu/vendor.h"

gpu_error GPU_REAL(DeviceReset)(void);
gpu_error GPU_WRAP(DeviceReset)(void);
gpu_error GPU_WRAP(DeviceReset)(void) {
  wh_runtime_forget(&wh_this_module);
  return GPU_REAL(DeviceReset)();
}

static size_t reserve_in([[maybe_unused]] gpu_limit limit) {
#ifdef __HIP_PLATFORM_AMD__
  return 0;
#else
  return limit == cudaLimitStackSize ? wh_runtime_stack_reserve(&wh_this_module) : 0;
#endif
}

gpu_error GPU_WRAP(DeviceGetLimit)(size_t *value, gpu_limit limit);
gpu_error GPU_WRAP(DeviceGetLimit)(size_t *value, gpu_limit limit) {
  if (limit == GPU(LimitMallocHeapSize) && value) return wh_gpu_error_of(wh_runtime_get_size(&wh_this_module, value));
  size_t reserve = reserve_in(limit);
  gpu_error error = GPU_REAL(DeviceGetLimit)(value, limit);
  if (error == GPU(Success) && value && *value >= reserve) *value -= reserve;
  return error;
}

#if !defined(__HIP_PLATFORM_AMD__) || HIP_VERSION >= 50300000
gpu_error GPU_WRAP(DeviceSetLimit)(gpu_limit limit, size_t value);
gpu_error GPU_WRAP(DeviceSetLimit)(gpu_limit limit, size_t value) {
  if (limit == GPU(LimitMallocHeapSize)) return wh_gpu_error_of(wh_runtime_set_size(&wh_this_module, value));
  size_t reserve = reserve_in(limit);
  return GPU_REAL(DeviceSetLimit)(limit, value <= SIZE_MAX - reserve ? value + reserve : value);
}
#endif
