/* Right programs whose blocks and threads wait for each other, on several cores and with seeds. */
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>
#include <warpheap/emu.h>

#include "cmocka_with_prerequisites.h"

static int use_defaults(void **state) {
  (void)state;
  wh_emu_set_lanes(32);
  wh_emu_set_seed(0);
  wh_emu_set_cores(4);
  wh_emu_set_strict(true);
  return (int)wh_emu_last_error();
}

static __global__ void sum_blocks(unsigned long long *total) {
  __shared__ unsigned sum;
  if (threadIdx.x == 0) sum = 0;
  __syncthreads();
  atomicAdd(&sum, blockIdx.x);
  __syncthreads();
  if (threadIdx.x == 0) atomicAdd(total, (unsigned long long)sum);
}

static long most_kibibytes(void) {
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

static void a_million_threads_take_no_more_memory_than_a_few_blocks(void **state) {
  (void)state;
  unsigned long long total = 0;
  wh_emu_set_cores(2);
  WH_LAUNCH(sum_blocks, 256, 256, &total);
  long before = most_kibibytes();
  total = 0;
  WH_LAUNCH(sum_blocks, 4096, 256, &total);
  assert_int_equal(total, 256ULL * 4096 * 4095 / 2);
  assert_in_range(most_kibibytes() - before, 0, 64 << 10);
}

static __global__ void mark_once(unsigned char *marks, unsigned waiter) {
  unsigned block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  unsigned thread = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  const wh_emu_thread *self = wh_emu_self();
  if (thread == (waiter + block) % 150) __nanosleep(1);
  if (self->lane == thread % 32 && self->thread_index.y == threadIdx.y) marks[block * 105 + thread]++;
}

static void each_thread_runs_once_wherever_the_first_one_waits(void **state) {
  (void)state;
  static unsigned char marks[900 * 105];
  dim3 grid = {10, 9, 10};
  dim3 block = {7, 5, 3};
  for (unsigned waiter = 0; waiter < 3; waiter++) WH_LAUNCH(mark_once, grid, block, marks, waiter * 50);
  for (size_t n = 0; n < sizeof marks; n++) assert_int_equal(marks[n], 3);
}

typedef enum style { BY_ATOMIC, BY_SLEEP, BY_PLAIN_LOAD, BY_COUNTING, BY_VOTE } style;

static __device__ void await(unsigned *word, unsigned least, style how) {
  volatile unsigned *plain = word;
  volatile unsigned spins = 0;
  if (how == BY_ATOMIC) {
    while (atomicAdd(word, 0U) < least) continue;
  }
  while (how == BY_SLEEP && *plain < least) __nanosleep(100);
  while (how == BY_COUNTING && *plain < least) spins = spins + 1;
  while (how == BY_VOTE && *plain < least) (void)__activemask();
  while (*plain < least) continue;
}

static __global__ void meet_across_grid(unsigned *arrived, unsigned *saw_all, style how) {
  __shared__ unsigned own_block;
  if (threadIdx.x == 0) {
    own_block = blockIdx.x;
    atomicAdd(arrived, 1U);
    await(arrived, gridDim.x, how);
  }
  __syncthreads();
  atomicAdd(saw_all, own_block == blockIdx.x && *arrived == gridDim.x);
}

static void resident_blocks_wait_for_each_other(void **state) {
  (void)state;
  for (unsigned run = 0; run < 2 * 5; run++) {
    unsigned arrived = 0;
    unsigned saw_all = 0;
    style how = (style)(run / 2);
    unsigned blocks = how <= BY_SLEEP ? 128 : 4;
    wh_emu_set_seed(run % 2);
    wh_emu_set_cores(2);
    WH_LAUNCH(meet_across_grid, blocks, 32, &arrived, &saw_all, how);
    assert_int_equal(saw_all, blocks * 32);
  }
}

static __global__ void wait_for_next_block(unsigned *started) {
  if (threadIdx.x) return;
  atomicAdd(&started[blockIdx.x], 1U);
  if (blockIdx.x % 500 == 0) await(&started[blockIdx.x + 1], 1, BY_ATOMIC);
}

static void a_block_of_a_large_grid_waits_for_the_next(void **state) {
  (void)state;
  static unsigned started[4000];
  WH_LAUNCH(wait_for_next_block, 4000, 32, started);
  for (unsigned n = 0; n < 4000; n++) assert_int_equal(started[n], 1);
}

static __global__ void go_from_last_to_first(unsigned *done, style how) {
  await(done, blockDim.x - 1 - threadIdx.x, how);
  atomicAdd(done, 1U);
}

static void threads_of_a_block_wait_for_each_other(void **state) {
  (void)state;
  sigset_t all;
  sigset_t earlier;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &earlier); /* as a server's threads do */
  for (unsigned run = 0; run < 2 * 5; run++) {
    unsigned done = 0;
    wh_emu_set_seed(run % 2);
    WH_LAUNCH(go_from_last_to_first, 1, 5, &done, (style)(run / 2));
    assert_int_equal(done, 5);
  }
  pthread_sigmask(SIG_SETMASK, &earlier, NULL);
}

static __global__ void count_under_lock(unsigned *lock, unsigned *count) {
  while (atomicCAS(lock, 0U, 1U)) continue;
  unsigned before = *(volatile unsigned *)count;
  __threadfence();
  *(volatile unsigned *)count = before + 1;
  atomicExch(lock, 0U);
}

static void a_lock_holds_across_cores(void **state) {
  (void)state;
  unsigned lock = 0;
  unsigned count = 0;
  WH_LAUNCH(count_under_lock, 2048, 64, &lock, &count);
  assert_int_equal(count, 2048 * 64);
}

static __global__ void use_the_usual_mask(unsigned *sums) {
  unsigned all = __reduce_add_sync(0xffffffff, 1U);
  unsigned first = threadIdx.x < 32 ? __reduce_add_sync(0xffffffff, 1U) : 0;
  __syncthreads();
  sums[threadIdx.x] = all * 100 + first;
}

static void a_full_mask_of_32_bits_serves_64_lanes(void **state) {
  (void)state;
  unsigned sums[128];
  wh_emu_set_lanes(64);
  for (uint64_t seed = 0; seed < 8; seed++) {
    wh_emu_set_seed(seed);
    WH_LAUNCH(use_the_usual_mask, 1, 128, sums);
    for (unsigned n = 0; n < 128; n++) assert_int_equal(sums[n], n < 32 ? 6432 : 6400);
  }
}

static __global__ void note_order(unsigned *order) {
  __shared__ unsigned first;
  first = blockIdx.x;
  void *block = malloc(1 + threadIdx.x);
  order[1 + atomicAdd(order, 1U)] = first * 64 + threadIdx.x + (unsigned)((uintptr_t)block % 16384) * 4096;
  free(block);
}

static void a_seed_replays_blocks_on_their_own_host_threads(void **state) {
  (void)state;
  static unsigned orders[3][1 + 40 * 64];
  for (unsigned run = 0; run < 3; run++) {
    assert_int_equal(wh_heap_reset(), WH_OK);
    wh_emu_set_seed(run < 2 ? 5 : 6);
    WH_LAUNCH(note_order, 40, 64, orders[run]);
  }
  assert_memory_equal(orders[0], orders[1], sizeof orders[0]);
  assert_memory_not_equal(orders[0], orders[2], sizeof orders[0]);
}

/* Blocks 0 and 1 are on different cores. The first frees blocks all over the heap, and waits while the second needs it.
 */
static __global__ void need_what_another_core_freed(size_t capacity, unsigned *step, void **whole) {
  if (blockIdx.x == 0) {
    void *blocks[64];
    for (unsigned n = 0; n < 64; n++) blocks[n] = malloc(64);
    for (unsigned n = 0; n < 64; n++) free(blocks[n]);
  }
  await(step, blockIdx.x, BY_SLEEP);
  if (blockIdx.x == 1) *whole = malloc(capacity);
  atomicAdd(step, 1U);
  await(step, 2, BY_SLEEP);
}

static __global__ void find_capacity(size_t *capacity) {
  void *block = NULL;
  for (*capacity = 1 << 20; !(block = malloc(*capacity)); *capacity -= 16384) continue;
  free(block);
}

static void a_free_on_one_core_makes_room_on_another(void **state) {
  (void)state;
  size_t capacity = 0;
  unsigned step = 0;
  void *whole = NULL;
  assert_int_equal(wh_heap_set_size(1 << 20), WH_OK);
  WH_LAUNCH(find_capacity, 1, 1, &capacity);
  WH_LAUNCH(need_what_another_core_freed, 2, 1, capacity, &step, &whole);
  assert_non_null(whole);
  assert_int_equal(wh_heap_check(), WH_OK);
  assert_int_equal(wh_heap_reset(), WH_OK);
}

static __global__ void replace_block(void **block, size_t size) {
  free(*block);
  *block = size ? malloc(size) : NULL;
}

/* A core that took the small block for the large one that lay there before would hand it out again as such. */
static void a_block_is_not_taken_for_an_earlier_one_in_its_place(void **state) {
  (void)state;
  enum { BY_FREE, BY_SEEDED_FREE, BY_RESET, WAYS };
  for (int way = 0; way < WAYS; way++) {
    void *large = NULL;
    void *small = NULL;
    void *neighbour = NULL;
    assert_int_equal(wh_heap_set_size((size_t)(64 + way) << 20), WH_OK);
    WH_LAUNCH(replace_block, 1, 1, &large, 1024);
    [[maybe_unused]] void *place = large;
    wh_emu_set_seed(way == BY_SEEDED_FREE);
    if (way == BY_RESET) assert_int_equal(wh_heap_reset(), WH_OK);
    if (way != BY_RESET) WH_LAUNCH(replace_block, 1, 1, &large, 0);
    wh_emu_set_seed(1);
    WH_LAUNCH(replace_block, 1, 1, &small, 16);
    WH_LAUNCH(replace_block, 1, 1, &neighbour, 16);
    wh_emu_set_seed(0);
#ifndef __SANITIZE_ADDRESS__ /* whose quarantine delays reuse */
    assert_ptr_equal(small, place);
#endif
    WH_LAUNCH(replace_block, 1, 1, &small, 1024);
    assert_true((uintptr_t)neighbour - (uintptr_t)small >= 1024);
    assert_int_equal(wh_heap_reset(), WH_OK);
  }
}

static void a_forked_child_has_its_own_workers(void **state) {
  (void)state;
  unsigned long long total = 0;
  WH_LAUNCH(sum_blocks, 1024, 64, &total);
  pid_t child = fork();
  unsigned arrived = 0;
  unsigned saw_all = 0;
  WH_LAUNCH(meet_across_grid, 4, 32, &arrived, &saw_all, BY_PLAIN_LOAD);
  if (!child) _exit(saw_all == 128 ? 7 : 1);
  int status = 0;
  assert_int_equal(waitpid(child, &status, 0), child);
  assert_int_equal(WEXITSTATUS(status), 7);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, use_defaults, use_defaults)

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {
      TEST(a_million_threads_take_no_more_memory_than_a_few_blocks),
      TEST(each_thread_runs_once_wherever_the_first_one_waits),
      TEST(resident_blocks_wait_for_each_other),
      TEST(a_block_of_a_large_grid_waits_for_the_next),
      TEST(threads_of_a_block_wait_for_each_other),
      TEST(a_lock_holds_across_cores),
      TEST(a_full_mask_of_32_bits_serves_64_lanes),
      TEST(a_seed_replays_blocks_on_their_own_host_threads),
      TEST(a_free_on_one_core_makes_room_on_another),
      TEST(a_block_is_not_taken_for_an_earlier_one_in_its_place),
      TEST(a_forked_child_has_its_own_workers),
  };
  if (argc > 1) cmocka_set_test_filter(argv[1]);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
