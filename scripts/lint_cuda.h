// What nvcc declares by itself, as far as clang-tidy needs it to read our .cu files.
#pragma once
#pragma clang system_header

#define __CUDACC__
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define __constant__ __attribute__((constant))
#undef __CUDACC__
#include <__clang_cuda_builtin_vars.h>
#include <cuda_runtime.h>
#include <stdlib.h>
#define __CUDACC__
#undef __device__
#undef __global__
#undef __host__
#define __host__ __attribute__((host))
#define __device__ __attribute__((device))
#define __global__ __attribute__((global))

extern "C" {
__device__ void *malloc(size_t);
__device__ void free(void *);
unsigned cudaConfigureCall(dim3, dim3, size_t = 0, void * = nullptr);
unsigned __cudaPushCallConfiguration(dim3, dim3, size_t = 0, void * = nullptr);
}
template <class Kernel, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t *, Kernel, Arguments...);
template <class Symbol>
cudaError_t cudaMemcpyFromSymbol(void *, const Symbol &, size_t);
template <class Symbol>
cudaError_t cudaMemcpyToSymbol(const Symbol &, const void *, size_t);
__device__ long long clock64();
__device__ void __nanosleep(unsigned);
__device__ void *__nv_aligned_device_malloc(size_t, size_t);
__device__ unsigned atomicAdd(unsigned *, unsigned);
__device__ unsigned __umulhi(unsigned, unsigned);
__device__ float __powf(float, float);
__host__ __device__ unsigned min(unsigned, unsigned);
__host__ __device__ unsigned max(unsigned, unsigned);
