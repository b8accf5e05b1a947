/* suite NAME: cmocka tests as a user writes them. Those whose name starts with `fails` must fail. */
#include <warpheap/emu_cmocka.h>

static char *rows[64];

static __global__ void take(void) { rows[threadIdx.x] = (char *)SafeMalloc(24, "row"); } /* line: take */
static __global__ void give(void) { free(rows[threadIdx.x]); }
static __global__ void poke(int offset) { rows[0][offset] = 1; }
static __global__ void trap(void) { __trap(); }
static __global__ void crash(void) {
  if (blockIdx.x == 900) *(volatile char *)rows[63] = 1;
}

static __global__ void find_first(unsigned *first) {
  void *block = malloc(16);
  atomicCAS(first, 0U, blockIdx.x * blockDim.x + threadIdx.x + 1);
  free(block);
}

WH_TEST_SEEDS(passes_with_each_seed, 5) {
  static uint64_t runs;
  assert_int_equal(wh_emu_seed(), ++runs);
  WH_LAUNCH(take, 1, 64);
  WH_LAUNCH(give, 1, 64);
  wh_assert_no_leaks();
  printf("ran seed %u\n", (unsigned)runs);
}

WH_TEST_SEEDS(passes_with_what_it_expects, 2) {
  WH_LAUNCH(take, 1, 2);
  WH_LAUNCH(poke, 1, 1, 24);
  wh_assert_finding("overflow");
  WH_LAUNCH(give, 1, 1);
  WH_LAUNCH(give, 1, 1);
  wh_assert_finding("double-free");
  WH_LAUNCH(poke, 1, 1, 0);
  wh_assert_finding("use-after-free");
  wh_assert_finding("leak");
  WH_LAUNCH(trap, 1, 1);
  assert_int_equal(cudaGetLastError(), cudaErrorLaunchFailure);
}

WH_TEST(fails_by_leaking) { WH_LAUNCH(take, 1, 3); }
WH_TEST(fails_by_trapping) { WH_LAUNCH(trap, 1, 1); }
WH_TEST(fails_by_missing_a_finding) { wh_assert_finding("double-free"); }
WH_TEST(fails_by_a_misspelt_kind) { wh_assert_finding("double_free"); }

WH_TEST(fails_by_an_unexpected_finding) {
  WH_LAUNCH(take, 1, 1);
  WH_LAUNCH(poke, 1, 1, -1);
  WH_LAUNCH(give, 1, 1);
}

WH_TEST(fails_by_crashing) {
  rows[63] = NULL;
  WH_LAUNCH(crash, 1000, 256);
}

WH_TEST_SEEDS(fails_with_some_seed, 500) {
  unsigned first = 0;
  WH_LAUNCH(find_first, 4, 64, &first);
  if (wh_emu_seed() > 3 && first % 8 == 0) fail_msg("thread %u came first", first);
}

WH_TEST(passes_after_those_that_failed) {
  wh_stats stats;
  assert_int_equal(wh_emu_seed(), 0);
  WH_LAUNCH(take, 1, 1);
  assert_int_equal(wh_heap_stats(&stats), WH_OK);
  assert_int_equal(stats.total.live_blocks, 1);
  WH_LAUNCH(give, 1, 1);
}

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {
      wh_unit_test(passes_with_each_seed),
      wh_unit_test(passes_with_what_it_expects),
      wh_unit_test(fails_by_leaking),
      wh_unit_test(fails_by_trapping),
      wh_unit_test(fails_by_missing_a_finding),
      wh_unit_test(fails_by_a_misspelt_kind),
      wh_unit_test(fails_by_an_unexpected_finding),
      wh_unit_test(fails_by_crashing),
      wh_unit_test(fails_with_some_seed),
      wh_unit_test(passes_after_those_that_failed),
  };
  if (argc > 1) cmocka_set_test_filter(argv[1]);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
