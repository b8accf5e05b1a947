/* Variables that clang moves to __kmpc_alloc_shared. */
#include <pthread.h>

#include "cases.h"

#pragma omp begin declare target
static int one_frame(int seed) {
  int local[200];
  fill(local, 200, seed);
  return count_wrong(local, 200, seed);
}

static int recurse(int depth, int seed) { /* NOLINT(misc-no-recursion) */
  _Alignas(16) int local[12];
  fill(local, 12, seed);
  int wrong = (uintptr_t)hide(local) % 16 != 0;
  if (depth) wrong += recurse(depth - 1, seed + 100);
  return wrong + count_wrong(local, 12, seed);
}

static int large_frame(int count, int seed) {
  int local[5000];
  fill(local, count, seed);
  return recurse(1, seed) + count_wrong(local, count, seed);
}
#pragma omp end declare target

static void *in_spmd_mode(void *unused) {
  int wrong = 0;
#pragma omp target teams distribute parallel for num_teams(5) thread_limit(100) reduction(+ : wrong)
  for (int n = 0; n < 1000; n++) wrong += one_frame(n);
  EXPECT_EQ(wrong, 0);
  return unused;
}

CASE(shares_in_spmd_mode) {
  in_spmd_mode(NULL);
  expect_used_and_empty();
}

CASE(shares_at_divergent_depths) {
  int wrong = 0;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(96) reduction(+ : wrong)
  for (int n = 0; n < 600; n++) {
    if (n % 32 == 0) continue; /* the master is not lane 0 */
    wrong += n % 3 ? recurse(n % 7, n) : large_frame(1 + n % 50, n);
  }
  EXPECT_EQ(wrong, 0);
  expect_used_and_empty();
}

CASE(shares_a_main_threads_frame_with_its_workers) {
  int wrong[4] = {0};
#pragma omp target teams distribute num_teams(4) thread_limit(96) map(tofrom : wrong)
  for (int team = 0; team < 4; team++) {
    int count = 3000 + team;
    int shared[3004];
    wrong[team] += one_frame(team);
    for (int round = 0; round < 2; round++) {
#pragma omp parallel for
      for (int n = 0; n < count; n++) shared[n] = round + n + (n % 50 ? 0 : recurse(n % 4, n));
      wrong[team] += count_wrong(hide(shared), count, round);
    }
  }
  for (int team = 0; team < 4; team++) EXPECT_EQ(wrong[team], 0);
  expect_used_and_empty();
}

CASE(shares_in_regions_that_do_not_wait) {
  int wrong[4] = {0};
  for (int region = 0; region < 4; region++) {
#pragma omp target teams distribute parallel for num_teams(2) nowait map(tofrom : wrong[region : 1])
    for (int n = 0; n < 200; n++) {
      int found = recurse(region, n);
#pragma omp atomic
      wrong[region] += found;
    }
  }
#pragma omp taskwait
  for (int region = 0; region < 4; region++) EXPECT_EQ(wrong[region], 0);
  expect_used_and_empty();
}

CASE(shares_from_several_host_threads) {
  pthread_t threads[4];
  for (int n = 0; n < 4; n++) EXPECT_EQ(pthread_create(&threads[n], NULL, in_spmd_mode, NULL), 0);
  for (int n = 0; n < 4; n++) EXPECT_EQ(pthread_join(threads[n], NULL), 0);
  expect_used_and_empty();
}

CASE(shares_on_every_device) {
  for (int device = omp_get_num_devices(); device >= 0; device--) { /* the first is the host */
    int wrong = 0;
#pragma omp target parallel for device(device) reduction(+ : wrong)
    for (int n = 0; n < 64; n++) wrong += one_frame(n);
    EXPECT_EQ(wrong, 0);
    if (device == omp_get_num_devices()) continue;
    omp_set_default_device(device);
    expect_used_and_empty();
  }
}

CASE(exhausts_a_small_heap) {
#pragma omp target teams distribute parallel for
  for (int n = 0; n < 1000; n++) large_frame(1, n);
}
