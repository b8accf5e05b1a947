/* CUDA's and HIP's runtime APIs differ in little but their prefix, so one driver serves both. */
#ifndef WH_RUNTIME_GPU_VENDOR_H
#define WH_RUNTIME_GPU_VENDOR_H

#include "runtime/module/module.h"

#ifdef __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#define GPU(name) hip##name
#define GPU_REAL(name) __real_hip##name
#define GPU_WRAP(name) __wrap_hip##name
#define GPU_OUT_OF_MEMORY hipErrorOutOfMemory
typedef enum hipLimit_t gpu_limit;
typedef hipMemcpyKind gpu_copy_kind;
#else
#include <cuda_runtime_api.h>
#define GPU(name) cuda##name
#define GPU_REAL(name) __real_cuda##name
#define GPU_WRAP(name) __wrap_cuda##name
#define GPU_OUT_OF_MEMORY cudaErrorMemoryAllocation
typedef enum cudaLimit gpu_limit;
typedef enum cudaMemcpyKind gpu_copy_kind;
#endif

typedef GPU(Error_t) gpu_error;
typedef GPU(Stream_t) gpu_stream;

gpu_error GPU_REAL(DeviceSynchronize)(void);
gpu_error GPU_REAL(StreamSynchronize)(gpu_stream stream);
gpu_error GPU_REAL(DeviceGetLimit)(size_t *value, gpu_limit limit);
gpu_error GPU_REAL(DeviceSetLimit)(gpu_limit limit, size_t value);

/* The linker sends the program's calls of `name` to __wrap_name, and ours of __real_name to the vendor.
 * cmake/wrapped.cmake finds the names to wrap by these macros. */
#define WH_DECLARE_WRAPPED(name, parameters) \
  gpu_error __real_##name parameters;        \
  gpu_error __wrap_##name parameters

/* A call that can start kernels, or put them in a graph: the heap must be there first. */
#define WH_WRAP_START(name, parameters, arguments)                              \
  WH_DECLARE_WRAPPED(name, parameters);                                         \
  gpu_error __wrap_##name parameters {                                          \
    wh_status status = wh_runtime_prepare(&wh_this_module, &(wh_launch){});     \
    return status == WH_OK ? __real_##name arguments : wh_gpu_error_of(status); \
  }

/* The same for one kernel. `first` may declare a copy of the parameters, so that `shared` can be changed. */
#define WH_WRAP_LAUNCH(name, parameters, arguments, first, kernel, block, shared, stream) \
  WH_DECLARE_WRAPPED(name, parameters);                                                   \
  gpu_error __wrap_##name parameters {                                                    \
    first;                                                                                \
    wh_launch launch = {kernel, shared, (block).x * (block).y * (block).z, stream};       \
    wh_status status = wh_runtime_prepare(&wh_this_module, &launch);                      \
    (shared) = (typeof(shared))launch.shared_bytes;                                       \
    return status == WH_OK ? __real_##name arguments : wh_gpu_error_of(status);           \
  }

#define WH_WRAP_PLAIN(name, shared_type)                                                                               \
  WH_WRAP_LAUNCH(name,                                                                                                 \
                 (const void *kernel, dim3 grid, dim3 block, void **arguments, shared_type shared, gpu_stream stream), \
                 (kernel, grid, block, arguments, shared, stream), , kernel, block, shared, stream)

/* A call after which kernels have ended, so their faults can be told before the program acts on its error. */
#define WH_WRAP_WAIT(name, parameters, arguments) \
  WH_DECLARE_WRAPPED(name, parameters);           \
  gpu_error __wrap_##name parameters {            \
    gpu_error error = __real_##name arguments;    \
    wh_runtime_report(&wh_this_module);           \
    return error;                                 \
  }

gpu_error wh_gpu_error_of(wh_status status);

#endif
