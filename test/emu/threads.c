/* Several host threads launch at once, from the heap's first use on. scripts/test also runs this under TSan. */
#include <pthread.h>
#include <warpheap/emu.h>

#include "cmocka_with_prerequisites.h"

enum { HOST_THREADS = 4, LAUNCHES = 12, BLOCKS = 8, BLOCK_THREADS = 32, THREADS = BLOCKS * BLOCK_THREADS };

static __global__ void take(unsigned **blocks) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  blocks[i] = (unsigned *)SafeMalloc(4 + i % 300, "number");
  *blocks[i] = i;
}

static __global__ void give(unsigned **blocks, unsigned *sum) {
  __shared__ unsigned *neighbours[BLOCK_THREADS];
  neighbours[threadIdx.x ^ 1] = blocks[blockIdx.x * blockDim.x + threadIdx.x];
  __syncthreads();
  atomicAdd(sum, *neighbours[threadIdx.x]);
  free(neighbours[threadIdx.x]);
}

/* The runtime then has something to report, while other threads launch. */
static __global__ void ask_too_much(void) { free(malloc((size_t)1 << 32)); }

static void *launch_many(void *argument) {
  unsigned *sum = argument;
  for (unsigned n = 0; n < LAUNCHES; n++) {
    unsigned **blocks = NULL;
    cudaMalloc(&blocks, THREADS * sizeof *blocks);
    wh_emu_set_seed(n % 6 == 5);
    WH_LAUNCH(take, BLOCKS, BLOCK_THREADS, blocks);
    WH_LAUNCH(give, BLOCKS, BLOCK_THREADS, blocks, sum);
    if (n == LAUNCHES / 2) WH_LAUNCH(ask_too_much, 1, 1);
    cudaFree((void *)blocks);
  }
  return cudaGetLastError() == cudaSuccess ? sum : NULL;
}

static void host_threads_share_one_heap(void **state) {
  (void)state;
  pthread_t threads[HOST_THREADS];
  unsigned sums[HOST_THREADS] = {0};
  wh_emu_set_cores(3);
  for (unsigned n = 0; n < HOST_THREADS; n++)
    assert_int_equal(pthread_create(&threads[n], NULL, launch_many, &sums[n]), 0);
  for (unsigned n = 0; n < HOST_THREADS; n++) {
    void *result = NULL;
    assert_int_equal(pthread_join(threads[n], &result), 0);
    assert_non_null(result);
    assert_int_equal(sums[n], LAUNCHES * THREADS * (THREADS - 1) / 2);
  }
  wh_stats stats;
  assert_int_equal(wh_heap_stats(&stats), WH_OK);
  assert_int_equal(stats.total.allocations, HOST_THREADS * LAUNCHES * THREADS);
  assert_int_equal(stats.total.live_blocks, 0);
  assert_int_equal(wh_heap_check(), WH_OK);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(host_threads_share_one_heap)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
