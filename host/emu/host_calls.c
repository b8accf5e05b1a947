/* The calls of CUDA's runtime that <warpheap/emu/host.h> declares. */
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <warpheap/emu/host.h>

#include "emu/launch.h"
#include "runtime/module/module.h"

/* ---- Errors ---- */

static cudaError_t error_for(wh_emu_status status) {
  static const cudaError_t errors[] = {
      [WH_EMU_OK] = cudaSuccess,
      [WH_EMU_BAD_LAUNCH] = cudaErrorInvalidConfiguration,
      [WH_EMU_NO_MEMORY] = cudaErrorMemoryAllocation,
      [WH_EMU_DEADLOCK] = cudaErrorLaunchTimeout,
      [WH_EMU_BAD_MASK] = cudaErrorLaunchFailure,
      [WH_EMU_TRAP] = cudaErrorLaunchFailure,
      [WH_EMU_BAD_BARRIER] = cudaErrorLaunchFailure,
      [WH_EMU_ASSERT] = cudaErrorAssert,
      [WH_EMU_CRASH] = cudaErrorIllegalAddress,
      [WH_EMU_BAD_VALUE] = cudaErrorInvalidValue,
  };
  return errors[status];
}

cudaError_t cudaGetLastError(void) { return error_for(wh_emu_last_error()); }
cudaError_t cudaPeekAtLastError(void) { return error_for(wh_emu_pending_error); }

/* As in CUDA, a wait tells of a kernel that failed, and not of a call that was refused. */
cudaError_t cudaDeviceSynchronize(void) {
  return cudaPeekAtLastError() >= cudaErrorIllegalAddress ? cudaPeekAtLastError() : cudaSuccess;
}

static cudaError_t refuse(wh_emu_status status) {
  if (cudaDeviceSynchronize() == cudaSuccess) wh_emu_pending_error = status;
  return error_for(status);
}

#define ERRORS(X)                                                        \
  X(cudaSuccess, "no error")                                             \
  X(cudaErrorInvalidValue, "invalid argument")                           \
  X(cudaErrorMemoryAllocation, "out of memory")                          \
  X(cudaErrorInvalidConfiguration, "invalid configuration argument")     \
  X(cudaErrorIllegalAddress, "an illegal memory access was encountered") \
  X(cudaErrorLaunchTimeout, "the launch timed out and was terminated")   \
  X(cudaErrorAssert, "device-side assert triggered")                     \
  X(cudaErrorLaunchFailure, "unspecified launch failure")
#define NAME(code, text) error == (code) ? #code:
#define TEXT(code, text) error == (code) ? (text):

const char *cudaGetErrorName(cudaError_t error) { return ERRORS(NAME) "unrecognized error code"; }
const char *cudaGetErrorString(cudaError_t error) { return ERRORS(TEXT) "unrecognized error code"; }

/* ---- Memory. Each allocation is one of libc's, so that ASan and Valgrind know its bounds. ---- */

typedef struct extent {
  char *start;
  size_t bytes;
} extent;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *allocations;

/* Extents that overlap are equal. */
static int compare(const void *one, const void *other) {
  const extent *a = one;
  const extent *b = other;
  return ((uintptr_t)a->start >= (uintptr_t)b->start + b->bytes) -
         ((uintptr_t)b->start >= (uintptr_t)a->start + a->bytes);
}

/* With the lock held. */
static extent *allocation_at(const void *address) {
  extent *const *found = tfind(&(extent){(char *)address, 1}, &allocations, compare);
  return found ? *found : nullptr;
}

static void release(void *allocation) {
  if (allocation) free(((extent *)allocation)->start);
  free(allocation);
}

cudaError_t wh_emu_allocate_(void *pointer, size_t bytes) {
  enum { ALIGNMENT = 256 };
  void *memory = nullptr;
  if (!pointer) return refuse(WH_EMU_BAD_VALUE);
  memcpy(pointer, (void *)&memory, sizeof memory);
  if (!bytes) return cudaSuccess;
  size_t available = 0;
  extent *allocation = calloc(1, sizeof *allocation);
  bool is_made = allocation && wh_this_driver.free_bytes(&available) && bytes <= available &&
                 posix_memalign(&memory, ALIGNMENT, bytes) == 0;
  if (is_made) {
    *allocation = (extent){memory, bytes};
    pthread_mutex_lock(&lock);
    is_made = tsearch(allocation, &allocations, compare) != nullptr;
    pthread_mutex_unlock(&lock);
  }
  if (is_made) {
    memcpy(pointer, (void *)&memory, sizeof memory);
    return cudaSuccess;
  }
  release(allocation);
  return refuse(WH_EMU_NO_MEMORY);
}

cudaError_t cudaFree(void *memory) {
  if (!memory) return cudaSuccess;
  pthread_mutex_lock(&lock);
  extent *allocation = allocation_at(memory);
  bool is_known = allocation && allocation->start == memory;
  if (is_known) tdelete(allocation, &allocations, compare);
  pthread_mutex_unlock(&lock);
  if (!is_known) return refuse(WH_EMU_BAD_VALUE);
  release(allocation);
  return cudaSuccess;
}

/* Kernels may use the host's memory too, whose bounds are not known. */
static bool fits(const void *address, size_t bytes) {
  pthread_mutex_lock(&lock);
  const extent *allocation = allocation_at(address);
  bool overruns = allocation && bytes > (size_t)(allocation->start + allocation->bytes - (const char *)address);
  pthread_mutex_unlock(&lock);
  return !bytes || (address && !overruns);
}

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
  if ((unsigned)kind > cudaMemcpyDefault || !fits(to, bytes) || !fits(from, bytes)) return refuse(WH_EMU_BAD_VALUE);
  if (bytes) memmove(to, from, bytes);
  return cudaDeviceSynchronize();
}

cudaError_t cudaMemset(void *memory, int byte, size_t bytes) {
  if (!fits(memory, bytes)) return refuse(WH_EMU_BAD_VALUE);
  if (bytes) memset(memory, byte, bytes);
  return cudaSuccess;
}

static bool lies_within(size_t bytes, size_t offset, size_t symbol_bytes) {
  return offset <= symbol_bytes && bytes <= symbol_bytes - offset;
}

cudaError_t wh_emu_copy_to_symbol_(void *symbol, size_t symbol_bytes, const void *from, size_t bytes, size_t offset) {
  if (!lies_within(bytes, offset, symbol_bytes)) return refuse(WH_EMU_BAD_VALUE);
  return cudaMemcpy((char *)symbol + offset, from, bytes, cudaMemcpyDefault);
}

cudaError_t wh_emu_copy_from_symbol_(void *to, const void *symbol, size_t symbol_bytes, size_t bytes, size_t offset) {
  if (!lies_within(bytes, offset, symbol_bytes)) return refuse(WH_EMU_BAD_VALUE);
  return cudaMemcpy(to, (const char *)symbol + offset, bytes, cudaMemcpyDefault);
}

/* ---- The device ---- */

cudaError_t cudaDeviceReset(void) {
  wh_runtime_forget(&wh_this_module);
  pthread_mutex_lock(&lock);
  tdestroy(allocations, release);
  allocations = nullptr;
  pthread_mutex_unlock(&lock);
  wh_emu_last_error();
  return cudaSuccess;
}

static cudaError_t after_heap_call(wh_status status) {
  return status == WH_OK ? cudaSuccess : refuse(status == WH_ERROR_NO_MEMORY ? WH_EMU_NO_MEMORY : WH_EMU_BAD_VALUE);
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t bytes) {
  if (limit != cudaLimitMallocHeapSize) return refuse(WH_EMU_BAD_VALUE);
  return after_heap_call(wh_runtime_set_size(&wh_this_module, bytes));
}

cudaError_t cudaDeviceGetLimit(size_t *bytes, cudaLimit limit) {
  if (limit != cudaLimitMallocHeapSize || !bytes) return refuse(WH_EMU_BAD_VALUE);
  return after_heap_call(wh_runtime_get_size(&wh_this_module, bytes));
}
