/* The program's calls that size the heap or end its life. */
#include "runtime/gpu/vendor.h"

gpu_error GPU_REAL(DeviceReset)(void);
gpu_error GPU_WRAP(DeviceReset)(void);
gpu_error GPU_WRAP(DeviceReset)(void) {
  wh_runtime_forget(&wh_this_module);
  return GPU_REAL(DeviceReset)();
}

gpu_error GPU_WRAP(DeviceGetLimit)(size_t *value, gpu_limit limit);
gpu_error GPU_WRAP(DeviceGetLimit)(size_t *value, gpu_limit limit) {
  if (limit != GPU(LimitMallocHeapSize) || !value) return GPU_REAL(DeviceGetLimit)(value, limit);
  return wh_gpu_error_of(wh_runtime_get_size(&wh_this_module, value));
}

#if !defined(__HIP_PLATFORM_AMD__) || HIP_VERSION >= 50300000
gpu_error GPU_WRAP(DeviceSetLimit)(gpu_limit limit, size_t value);
gpu_error GPU_WRAP(DeviceSetLimit)(gpu_limit limit, size_t value) {
  if (limit == GPU(LimitMallocHeapSize)) return wh_gpu_error_of(wh_runtime_set_size(&wh_this_module, value));
  gpu_error error = GPU_REAL(DeviceSetLimit)(limit, value);
  if (limit == GPU(LimitStackSize) && error == GPU(Success)) wh_runtime_stacks_were_sized(&wh_this_module);
  return error;
}
#endif
