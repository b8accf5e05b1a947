/* One source of kernels for the emulator, CUDA and OpenMP. A kernel's body sees `a`, and its thread's number `i`. */
#ifndef WH_TEST_FINDINGS_KERNELS_H
#define WH_TEST_FINDINGS_KERNELS_H

#include <stddef.h>

typedef struct arguments {
  size_t size, alignment;
  long offset;
  unsigned threads;
} arguments;

enum { BLOCK_THREADS = 64 };

#ifdef _OPENMP
#include <stdlib.h>
#include <warpheap/warpheap.h>
#define DEVICE
#define PRAGMA(text) _Pragma(#text)
#define KERNEL(name)                                                                                                                                        \
  static void name##_body(arguments a, unsigned i);                                                                                                         \
  static void name(arguments a) {                                                                                                                           \
    PRAGMA(omp target teams distribute parallel for firstprivate(a) thread_limit(BLOCK_THREADS) num_teams((a.threads + BLOCK_THREADS - 1) / BLOCK_THREADS)) \
    for (unsigned i = 0; i < a.threads; i++) name##_body(a, i);                                                                                             \
  }                                                                                                                                                         \
  static void name##_body(__attribute__((unused)) arguments a, __attribute__((unused)) unsigned i)
#define RUN(name, a) name(a)
#else
#include <warpheap/emu.h>
#define DEVICE __device__
#define KERNEL(name)                                           \
  static __device__ void name##_body(arguments a, unsigned i); \
  static __global__ void name(arguments a) {                   \
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;        \
    if (i < a.threads) name##_body(a, i);                      \
  }                                                            \
  static __device__ void name##_body(__attribute__((unused)) arguments a, __attribute__((unused)) unsigned i)
#define RUN(name, a) WH_LAUNCH(name, ((a).threads + BLOCK_THREADS - 1) / BLOCK_THREADS, BLOCK_THREADS, a)
#endif

#endif
