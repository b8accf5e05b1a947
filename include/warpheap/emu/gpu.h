/* Part of <warpheap/emu.h>: its macros under nvcc and hipcc. */
#ifndef WARPHEAP_EMU_GPU_H
#define WARPHEAP_EMU_GPU_H

#ifdef __HIP__
#include <hip/hip_runtime.h>

/* The host calls that the emulator has, unless the program has renamed them itself. */
#ifndef cudaMalloc
#define cudaError_t hipError_t
#define cudaSuccess hipSuccess
#define cudaErrorInvalidValue hipErrorInvalidValue
#define cudaErrorMemoryAllocation hipErrorMemoryAllocation
#define cudaErrorInvalidConfiguration hipErrorInvalidConfiguration
#define cudaErrorIllegalAddress hipErrorIllegalAddress
#define cudaErrorAssert hipErrorAssert
#define cudaErrorLaunchFailure hipErrorLaunchFailure
#define cudaMemcpyKind hipMemcpyKind
#define cudaMemcpyHostToHost hipMemcpyHostToHost
#define cudaMemcpyHostToDevice hipMemcpyHostToDevice
#define cudaMemcpyDeviceToHost hipMemcpyDeviceToHost
#define cudaMemcpyDeviceToDevice hipMemcpyDeviceToDevice
#define cudaMemcpyDefault hipMemcpyDefault
#define cudaMalloc hipMalloc
#define cudaMallocManaged hipMallocManaged
#define cudaFree hipFree
#define cudaMemcpy hipMemcpy
#define cudaMemcpyToSymbol hipMemcpyToSymbol
#define cudaMemcpyFromSymbol hipMemcpyFromSymbol
#define cudaMemset hipMemset
#define cudaDeviceSynchronize hipDeviceSynchronize
#define cudaDeviceReset hipDeviceReset
#define cudaGetLastError hipGetLastError
#define cudaPeekAtLastError hipPeekAtLastError
#define cudaGetErrorName hipGetErrorName
#define cudaGetErrorString hipGetErrorString
#define cudaMallocHost hipHostMalloc
#define cudaFreeHost hipHostFree
#endif

#define WH_WAIT_FOR_DEVICE_ hipDeviceSynchronize
#else
#define WH_WAIT_FOR_DEVICE_ cudaDeviceSynchronize
#endif

#define WH_LAUNCH_(name, kernel, grid, block, bytes, ...) \
  (WH_BARE_ kernel<<<grid, block, bytes>>>(__VA_ARGS__), (void)WH_WAIT_FOR_DEVICE_())

/* One type for the array, whatever a template's kernels keep in it. */
#define WH_DYNAMIC_SHARED(type, name)                                                \
  extern __shared__ __attribute__((aligned(16))) unsigned char wh_dynamic_shared_[]; \
  type *const name = (type *)wh_dynamic_shared_ /* NOLINT(bugprone-macro-parentheses) */

#endif
