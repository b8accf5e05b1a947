/* planted THREADS SIZE ALIGNMENT STEP...: takes the steps in order, so that a test can compose its faults.
 * test_findings.py finds lines by their comments. */
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <warpheap/stack.h>

#include "kernels.h"

enum { MOST_THREADS = 1 << 16 };

#pragma omp begin declare target
DEVICE char *make_buffer(size_t size);
DEVICE char *volatile blocks[MOST_THREADS];
DEVICE char foreign[64];
#pragma omp end declare target

KERNEL(take) {
  if (a.alignment) {
    blocks[i % MOST_THREADS] = (char *)wh_aligned_alloc(a.alignment, a.size); /* line: aligned */
  } else {
    blocks[i % MOST_THREADS] = (char *)SafeMalloc(a.size, "row"); /* line: take */
  }
}

KERNEL(give) { SafeFree(blocks[i] + a.offset, "drop"); } /* line: give */
KERNEL(give_again) { SafeFree(blocks[i], "again"); }     /* line: again */
KERNEL(give_in_pairs) { SafeFree(blocks[i / 2], "pair"); }
KERNEL(give_foreign) { SafeFree(foreign, "foreign"); } /* line: foreign */
KERNEL(poke) { blocks[i][a.offset] = 1; }
KERNEL(keep) { wh_keep(blocks[i]); }
KERNEL(resize) { blocks[i] = (char *)wh_realloc(blocks[i], (size_t)a.offset); } /* line: resize */
KERNEL(zeros) { blocks[i] = (char *)wh_calloc(a.size, 1); }
KERNEL(through_helper) { blocks[i] = make_buffer(a.size); }
KERNEL(odd_label) { blocks[i] = (char *)SafeMalloc(a.size, "\033[2J%s\"\xff\xc3\xa9\n"); }

KERNEL(churn) {
  for (long n = 0; n < a.offset; n++) SafeFree(SafeMalloc(a.size, "churn"), "churn");
}

KERNEL(expect_pattern) {
  for (size_t n = 0; n < a.size; n++) {
    if (blocks[i][n] != (char)a.offset) SafeFree(foreign, "wrong byte");
  }
}

/* Each NULL leaves a block that the report counts. */
KERNEL(count_nulls) {
  if (!blocks[i]) blocks[i] = (char *)SafeMalloc(1, "NULL");
}

KERNEL(numbered_labels) {
  char label[8] = {(char)('0' + i / 1000), (char)('0' + i / 100 % 10), (char)('0' + i / 10 % 10), (char)('0' + i % 10)};
  blocks[i] = (char *)SafeMalloc(a.size, label);
  if (a.offset) SafeFree(foreign, label);
}

#ifndef _OPENMP
KERNEL(hold) {
  void *block = SafeMalloc(a.size + i, "held");
  __syncthreads();
  SafeFree(block, "held");
}

KERNEL(frames) {
  wh_stack stack;
  wh_stack_begin(&stack);
  void *first = wh_stack_push(&stack, a.size);
  void *second = wh_stack_push(&stack, a.size);
  wh_stack_pop(&stack, a.offset ? first : second, a.size);
  wh_stack_end(&stack);
}
#endif

static arguments given;
static int frees_at_exit;

static void free_at_exit(void) {
  if (frees_at_exit) RUN(give, given);
}

#ifdef SNAPSHOTS
static void slow_leak(arguments a) {
  wh_snapshot *before = NULL;
  wh_snapshot *after = NULL;
  wh_snapshot *growth = NULL;
  RUN(through_helper, a);
  RUN(take, a);
  if (wh_snapshot_take(&before) == WH_ERROR_UNCHECKED) exit(9);
  RUN(churn, a);
  printf("%d ", wh_check_leaks(before) == WH_OK);
  for (int launch = 0; launch < 100; launch++) RUN(take, a);
  if (wh_snapshot_take(&after) != WH_OK || wh_snapshot_diff(before, after, &growth) != WH_OK) abort();
  const wh_site *site = growth->sites;
  printf("%zu %lld %lld %s %u ", growth->site_count, (long long)site->blocks, (long long)site->bytes, site->label,
         site->line);
  printf("%d\n", wh_check_leaks(before) == WH_ERROR_LEAK);
  wh_snapshot_free(before);
  wh_snapshot_free(after);
  wh_snapshot_free(growth);
}
#endif

static void take_step(const char *step, arguments a) {
  size_t length = strcspn(step, "=");
  a.offset = step[length] ? strtol(step + length + 1, NULL, 10) : 0;
#define STEP(name, ...)                                                  \
  if (length == sizeof #name - 1 && strncmp(step, #name, length) == 0) { \
    __VA_ARGS__;                                                         \
    return;                                                              \
  }
#define LAUNCH(name) STEP(name, RUN(name, a))
  /* clang-format off */
  LAUNCH(take) LAUNCH(give) LAUNCH(give_again) LAUNCH(give_foreign) LAUNCH(poke) LAUNCH(keep) LAUNCH(resize) LAUNCH(zeros)
  LAUNCH(through_helper) LAUNCH(odd_label) LAUNCH(churn) LAUNCH(expect_pattern) LAUNCH(count_nulls) LAUNCH(numbered_labels)
  STEP(give_in_pairs, a.threads *= 2; RUN(give_in_pairs, a))
  STEP(resize_heap, wh_heap_set_size((size_t)a.offset))
  STEP(leave_folder, if (chdir("/")) exit(1))
  STEP(reset, wh_heap_reset())
  STEP(check, if (wh_heap_check() != WH_OK) exit(1))
  STEP(exit, exit((int)a.offset))
  STEP(raise, raise((int)a.offset))
  STEP(give_at_exit, frees_at_exit = 1)
  STEP(pause, puts("paused"); fflush(stdout); if (getchar() == EOF) exit(1))
  STEP(fork, if (fork()) wait(NULL))
#ifndef _OPENMP
  LAUNCH(frames) LAUNCH(hold)
#endif
#ifdef __CUDACC__
  STEP(queue, for (long n = 0; n < a.offset; n++) (n % 3 == 0 ? take : n % 3 == 1 ? poke : give)<<<(a.threads + 63) / 64, 64>>>(given))
  STEP(device_reset, cudaDeviceReset())
  STEP(device, cudaSetDevice((int)a.offset))
#endif
#ifdef SNAPSHOTS
  STEP(slow_leak, slow_leak(a))
  STEP(write_profile, printf("%d\n", wh_profile_write(a.offset ? NULL : "asked-%r.whprof")))
#endif
      /* clang-format on */
      abort();
}

int main(int argc, char **argv) {
  if (argc < 4) return EXIT_FAILURE;
  atexit(free_at_exit); /* before the heap's own handler, so that it runs after that, as static destructors do */
  given.threads = (unsigned)strtoul(argv[1], NULL, 10);
  given.size = strtoull(argv[2], NULL, 10);
  given.alignment = strtoull(argv[3], NULL, 10);
  for (int n = 4; n < argc; n++) take_step(argv[n], given);
  return EXIT_SUCCESS;
}
