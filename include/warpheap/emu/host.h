/* Part of <warpheap/emu.h>: the calls of CUDA's runtime that a test needs. Device memory is the host's.
 * The functions have names of our own, so that a program can link the real runtime too. */
#ifndef WARPHEAP_EMU_HOST_H
#define WARPHEAP_EMU_HOST_H

#include <warpheap/emu_core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* No error is sticky: after cudaGetLastError, the next test starts afresh. */
typedef enum cudaError {
  cudaSuccess = 0,
  cudaErrorInvalidValue = 1,
  cudaErrorMemoryAllocation = 2,
  cudaErrorInvalidConfiguration = 9,
  cudaErrorIllegalAddress = 700,
  cudaErrorLaunchTimeout = 702, /* a deadlock */
  cudaErrorAssert = 710,
  cudaErrorLaunchFailure = 719
} cudaError_t;

typedef enum cudaMemcpyKind {
  cudaMemcpyHostToHost,
  cudaMemcpyHostToDevice,
  cudaMemcpyDeviceToHost,
  cudaMemcpyDeviceToDevice,
  cudaMemcpyDefault
} cudaMemcpyKind;

typedef enum cudaLimit { cudaLimitMallocHeapSize = 2 } cudaLimit;
enum { cudaMemAttachGlobal = 1, cudaMemAttachHost = 2 };

#define WH_EMU_NAMED_(name) __asm__("wh_emu_" #name)

/* `pointer` is the address of a pointer of any type. */
cudaError_t wh_emu_allocate_(void *pointer, size_t bytes);
cudaError_t wh_emu_copy_to_symbol_(void *symbol, size_t symbol_bytes, const void *from, size_t bytes, size_t offset);
cudaError_t wh_emu_copy_from_symbol_(void *to, const void *symbol, size_t symbol_bytes, size_t bytes, size_t offset);

cudaError_t cudaFree(void *memory) WH_EMU_NAMED_(free);
cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) WH_EMU_NAMED_(copy);
cudaError_t cudaMemset(void *memory, int byte, size_t bytes) WH_EMU_NAMED_(set);
cudaError_t cudaDeviceSynchronize(void) WH_EMU_NAMED_(synchronize);
cudaError_t cudaDeviceReset(void) WH_EMU_NAMED_(reset);
cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t bytes) WH_EMU_NAMED_(set_limit);
cudaError_t cudaDeviceGetLimit(size_t *bytes, cudaLimit limit) WH_EMU_NAMED_(get_limit);
cudaError_t cudaGetLastError(void) WH_EMU_NAMED_(take_error);
cudaError_t cudaPeekAtLastError(void) WH_EMU_NAMED_(peek_at_error);
const char *cudaGetErrorName(cudaError_t error) WH_EMU_NAMED_(error_name);
const char *cudaGetErrorString(cudaError_t error) WH_EMU_NAMED_(error_text);

#ifdef __cplusplus
}

template <class T>
cudaError_t cudaMalloc(T **pointer, size_t bytes) {
  return wh_emu_allocate_(pointer, bytes);
}
template <class T>
cudaError_t cudaMallocManaged(T **pointer, size_t bytes, unsigned /*flags*/ = cudaMemAttachGlobal) {
  return wh_emu_allocate_(pointer, bytes);
}
#else
#define WH_EMU_ALLOCATE_(pointer, bytes, ...) ((void)sizeof(__typeof__(&**(pointer))), wh_emu_allocate_(pointer, bytes))
#define cudaMalloc(pointer, bytes) WH_EMU_ALLOCATE_(pointer, bytes, 0)
#define cudaMallocManaged(...) WH_EMU_ALLOCATE_(__VA_ARGS__, 0)
#endif
#define cudaMallocHost cudaMalloc
#define cudaFreeHost cudaFree

/* The offset and the kind may be left out. */
#define WH_EMU_TO_SYMBOL_(symbol, from, bytes, offset, ...) \
  wh_emu_copy_to_symbol_((void *)&(symbol), sizeof(symbol), from, bytes, offset)
#define WH_EMU_FROM_SYMBOL_(to, symbol, bytes, offset, ...) \
  wh_emu_copy_from_symbol_(to, (const void *)&(symbol), sizeof(symbol), bytes, offset)
#define cudaMemcpyToSymbol(...) WH_EMU_TO_SYMBOL_(__VA_ARGS__, 0, 0)
#define cudaMemcpyFromSymbol(...) WH_EMU_FROM_SYMBOL_(__VA_ARGS__, 0, 0)

#endif
