/* The emulator against what the CUDA programming guide defines. */
#include <string.h>
#include <warpheap/emu.h>

#include "cmocka_with_prerequisites.h"

static void on_every_schedule(void (*test)(unsigned lanes)) {
  for (unsigned lanes = 32; lanes <= 64; lanes *= 2) {
    for (uint64_t seed = 0; seed < 8; seed++) {
      assert_true(wh_emu_set_lanes(lanes));
      wh_emu_set_seed(seed);
      test(lanes);
      assert_int_equal(wh_emu_last_error(), WH_EMU_OK);
    }
  }
}

/* Odd and even lanes reach the reduction by different roads, at different times. */
static __global__ void reduce_divergently(int *sums) {
  int value = (int)threadIdx.x;
  if (value % 2) {
    for (int n = 0; n < value; n++) atomicAdd(&sums[2], 1);
    value *= 10;
  }
  for (unsigned step = (unsigned)warpSize / 2; step; step /= 2) value += __shfl_down_sync(UINT64_MAX, value, step);
  if (threadIdx.x == 0) sums[0] = value;
  if (threadIdx.x % 2) {
    uint64_t votes = __ballot_sync(0xaaaaaaaaaaaaaaaa, threadIdx.x < 6);
    if (threadIdx.x == 1) sums[1] = (int)votes;
  }
}

static void reduction(unsigned lanes) {
  int sums[3] = {0};
  WH_LAUNCH(reduce_divergently, 1, lanes, sums);
  int half = (int)lanes / 2;
  assert_int_equal(sums[0], half * (half - 1) + 10 * half * half);
  assert_int_equal(sums[1], 0x2a);
  assert_int_equal(sums[2], half * half);
}

static void a_divergent_warp_reduces_as_a_gpu_does(void **state) {
  (void)state;
  on_every_schedule(reduction);
}

static __global__ void pass_on(unsigned *values, double *shuffled) {
  if (threadIdx.x >= 150) return; /* ended threads hold nobody up */
  for (int round = 0; round < 3; round++) {
    unsigned next = values[(threadIdx.x + 1) % 150];
    __syncthreads();
    values[threadIdx.x] = next;
    __syncthreads();
  }
  shuffled[threadIdx.x] = __shfl_xor_sync(UINT64_MAX, threadIdx.x + 0.5, 1U);
}

static void barrier(unsigned lanes) {
  (void)lanes;
  unsigned values[150];
  double shuffled[150];
  for (unsigned n = 0; n < 150; n++) values[n] = n;
  WH_LAUNCH(pass_on, 1, 200, values, shuffled);
  for (unsigned n = 0; n < 150; n++) {
    assert_int_equal(values[n], (n + 3) % 150);
    assert_true(shuffled[n] == (n ^ 1) + 0.5);
  }
}

static void barriers_order_a_block(void **state) {
  (void)state;
  on_every_schedule(barrier);
}

static __global__ void note_order(unsigned *order, uint64_t *active) {
  if (threadIdx.x % 4 == 1) active[threadIdx.x] = __activemask();
  order[1 + atomicAdd(&order[0], 1U)] = threadIdx.x;
}

static void a_seed_replays_its_schedule(void **state) {
  (void)state;
  unsigned orders[3][129] = {{0}};
  uint64_t active[128];
  wh_emu_set_lanes(32);
  for (int run = 0; run < 3; run++) {
    wh_emu_set_seed(run < 2 ? 7 : 8);
    WH_LAUNCH(note_order, 1, 128, orders[run], active);
  }
  assert_memory_equal(orders[0], orders[1], sizeof orders[0]);
  assert_memory_not_equal(orders[0], orders[2], sizeof orders[0]);
}

static void lanes_converge_when_calm_and_split_when_seeded(void **state) {
  (void)state;
  unsigned splits = 0;
  wh_emu_set_lanes(32);
  for (uint64_t seed = 0; seed < 50; seed++) {
    unsigned order[33] = {0};
    uint64_t active[32];
    wh_emu_set_seed(seed);
    WH_LAUNCH(note_order, 1, 32, order, active);
    assert_int_equal(active[5] & ~(uint64_t)0x22222222, 0);
    assert_true(active[5] & 1 << 5);
    splits += active[5] != 0x22222222;
    assert_true(seed || !splits);
  }
  assert_in_range(splits, 1, 49);
}

typedef struct pair {
  float x, y;
} pair;

static __global__ void use_arguments(double *out, char a, float b, pair c, long d, int e, short f, long g, long h,
                                     double i) {
  unsigned block = blockIdx.x + gridDim.x * (blockIdx.y + gridDim.y * blockIdx.z);
  unsigned thread = threadIdx.x + blockDim.x * threadIdx.y;
  out[block * 6 + thread] += (double)(a + d + e + f + g + h) + b + c.x + c.y + i;
}

static void every_thread_of_a_shaped_grid_gets_the_arguments(void **state) {
  (void)state;
  double out[24 * 6] = {0};
  dim3 grid = {2, 3, 4};
  dim3 block = {3, 2, 0};
  pair c = {4, 8};
  WH_LAUNCH(use_arguments, grid, block, out, 1, 2, c, 16, 32, 64, 128, 256, 0.5);
  for (int n = 0; n < 24 * 6; n++) assert_true(out[n] == 511.5);
}

static __global__ void count_threads(unsigned *count, unsigned step) { atomicAdd(count, step); }

static unsigned three_by_launching(void) {
  unsigned count = 0;
  WH_LAUNCH(count_threads, 1, 3, &count, 1);
  return count;
}

static void an_argument_may_launch_a_kernel(void **state) {
  (void)state;
  unsigned count = 0;
  WH_LAUNCH(count_threads, 2, 5, &count, three_by_launching());
  assert_int_equal(count, 30);
}

static __global__ void wait_for_each_other(void) {
  if (threadIdx.x) {
    __syncthreads();
  } else {
    __syncwarp();
  }
}

static __global__ void leave_self_out(void) { __syncwarp(2); }

static void mistakes_end_the_launch(void **state) {
  (void)state;
  WH_LAUNCH(wait_for_each_other, 1, 2);
  assert_int_equal(wh_emu_last_error(), WH_EMU_DEADLOCK);
  WH_LAUNCH(leave_self_out, 1, 1);
  assert_int_equal(wh_emu_last_error(), WH_EMU_BAD_MASK);
  WH_LAUNCH(leave_self_out, 1, 1025);
  assert_int_equal(wh_emu_last_error(), WH_EMU_BAD_LAUNCH);
  WH_LAUNCH(leave_self_out, 0, 1);
  assert_int_equal(wh_emu_last_error(), WH_EMU_BAD_LAUNCH);
  assert_false(wh_emu_set_lanes(16));
  on_every_schedule(reduction);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(a_divergent_warp_reduces_as_a_gpu_does),
      cmocka_unit_test(barriers_order_a_block),
      cmocka_unit_test(a_seed_replays_its_schedule),
      cmocka_unit_test(lanes_converge_when_calm_and_split_when_seeded),
      cmocka_unit_test(every_thread_of_a_shaped_grid_gets_the_arguments),
      cmocka_unit_test(an_argument_may_launch_a_kernel),
      cmocka_unit_test(mistakes_end_the_launch),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
