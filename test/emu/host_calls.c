/* The emulator's share of CUDA's runtime. */
#undef NDEBUG
#include <warpheap/emu.h>

#include "cmocka_with_prerequisites.h"

static void expect_refused(cudaError_t returned, cudaError_t expected) {
  assert_int_equal(returned, expected);
  assert_int_equal(cudaDeviceSynchronize(), cudaSuccess);
  assert_int_equal(cudaPeekAtLastError(), expected);
  assert_int_equal(cudaGetLastError(), expected);
  assert_int_equal(cudaGetLastError(), cudaSuccess);
}

static void bad_arguments_are_refused(void **state) {
  (void)state;
  char *memory = NULL;
  char host[200] = "";
  expect_refused(cudaMalloc(&memory, SIZE_MAX / 2), cudaErrorMemoryAllocation);
  assert_int_equal(cudaMalloc((void **)&memory, 100), cudaSuccess);
  assert_int_equal((uintptr_t)memory % 256, 0);
  assert_int_equal(cudaMemset(memory + 1, 7, 99), cudaSuccess);
  expect_refused(cudaMemset(memory + 1, 7, 100), cudaErrorInvalidValue);
  expect_refused(cudaMemcpy(host, memory, 101, cudaMemcpyDeviceToHost), cudaErrorInvalidValue);
  expect_refused(cudaMemcpy(NULL, memory, 1, cudaMemcpyDeviceToHost), cudaErrorInvalidValue);
  expect_refused(cudaFree(memory + 1), cudaErrorInvalidValue);
  expect_refused(cudaFree(host), cudaErrorInvalidValue);
  assert_int_equal(cudaFree(memory), cudaSuccess);
  expect_refused(cudaFree(memory), cudaErrorInvalidValue);
  assert_int_equal(cudaFree(NULL), cudaSuccess);
}

static __constant__ int factors[2];
static __device__ int product;

static __global__ void multiply(void) {
  assert(factors[0]);
  product = factors[0] * factors[1];
}

static void symbols_are_copied_and_a_failed_kernel_shows_at_the_wait(void **state) {
  (void)state;
  int value = 6;
  WH_LAUNCH(multiply, 1, 1);
  assert_int_equal(cudaDeviceSynchronize(), cudaErrorAssert);
  assert_int_equal(cudaFree(&value), cudaErrorInvalidValue);
  assert_string_equal(cudaGetErrorName(cudaPeekAtLastError()), "cudaErrorAssert");
  assert_string_equal(cudaGetErrorString(cudaGetLastError()), "device-side assert triggered");

  assert_int_equal(cudaMemcpyToSymbol(factors, &value, sizeof value), cudaSuccess);
  assert_int_equal(cudaMemcpyToSymbol(factors, &value, sizeof value, sizeof value, cudaMemcpyHostToDevice),
                   cudaSuccess);
  expect_refused(cudaMemcpyToSymbol(factors, &value, sizeof value, 5), cudaErrorInvalidValue);
  WH_LAUNCH(multiply, 1, 1);
  assert_int_equal(cudaMemcpyFromSymbol(&value, product, sizeof value), cudaSuccess);
  assert_int_equal(value, 36);

  WH_LAUNCH_SHARED(multiply, 1, 1, 1 << 20);
  expect_refused(cudaPeekAtLastError(), cudaErrorInvalidConfiguration);
}

static __global__ void take(size_t size, void **block) { *block = malloc(size); }

static void the_limit_sizes_the_heap_until_a_reset(void **state) {
  (void)state;
  size_t bytes = 0;
  void *block = NULL;
  void *memory = NULL;
  assert_int_equal(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 1 << 20), cudaSuccess);
  assert_int_equal(cudaDeviceGetLimit(&bytes, cudaLimitMallocHeapSize), cudaSuccess);
  assert_int_equal(bytes, 1 << 20);
  WH_LAUNCH(take, 1, 1, 2 << 20, &block);
  assert_null(block);
  assert_int_equal(cudaMalloc(&memory, 1), cudaSuccess);
  assert_int_equal(cudaDeviceReset(), cudaSuccess);
  expect_refused(cudaFree(memory), cudaErrorInvalidValue);
  WH_LAUNCH(take, 1, 1, 2 << 20, &block);
  assert_non_null(block);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(bad_arguments_are_refused),
                                     cmocka_unit_test(symbols_are_copied_and_a_failed_kernel_shows_at_the_wait),
                                     cmocka_unit_test(the_limit_sizes_the_heap_until_a_reset)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
