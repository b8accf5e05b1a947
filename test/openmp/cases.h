/* OpenMP programs as users write them. Each case runs in a process of its own, on a device or on the host. */
#ifndef WH_TEST_OPENMP_CASES_H
#define WH_TEST_OPENMP_CASES_H

#include <omp.h>
#include <stdint.h>
#include <stdlib.h>
#include <warpheap/warpheap.h>

#ifdef __cplusplus
extern "C" {
#endif

void add_case(const char *name, void (*run)(void));
#define CASE(name)                                                                     \
  static void name(void);                                                              \
  __attribute__((constructor)) static void add_##name(void) { add_case(#name, name); } \
  static void name(void)

void expect_equal(const char *file, int line, const char *what, long value, long expected);
#define EXPECT_EQ(value, expected) expect_equal(__FILE__, __LINE__, #value, (long)(value), (long)(expected))

/* On a device, some page of the heap has been used and no block is left. So the optimiser kept the calls. */
void expect_used_and_empty(void);

#pragma omp begin declare target
/* In a file of their own, and never inlined: a pointer passed to them escapes. */
void fill(int *values, int count, int seed);
int count_wrong(const int *values, int count, int seed);
void *hide(void *pointer);
#pragma omp end declare target

#define MIB ((size_t)1 << 20)

#ifdef __cplusplus
}
#endif

#endif
