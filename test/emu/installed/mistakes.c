/* mistakes KERNEL BLOCKS THREADS [NUMBER]: launches one kernel, and exits with the emulator's status. */
#include <string.h>
#include <warpheap/emu.h>

static unsigned flag;
static volatile int sink;

static __global__ void two_barriers(int n) {
  if ((int)threadIdx.x < n) { /* NOLINT(bugprone-branch-clone) */
    __syncthreads();          /* line: first barrier */
  } else {
    __syncthreads(); /* line: second barrier */
  }
}

static __global__ void skip_barrier(int n) {
  if ((int)threadIdx.x < n) __syncthreads(); /* line: skipped barrier */
}

static __global__ void skip_vote(int n) {
  if ((int)threadIdx.x < n) sink = __any_sync(0xffffffff, 1); /* line: skipped vote */
}

static __global__ void wait_elsewhere(int n) {
  if ((int)threadIdx.x < n) sink = __shfl_sync(0xffffffff, n, 0); /* line: lonely shuffle */
  __syncthreads();                                                /* line: elsewhere */
}

static __global__ void shuffle_down(int n) { sink = __shfl_down_sync(0xffffffff, n, (unsigned)n); }
static __global__ void bad_width(int n) { sink = __shfl_sync(0xffffffff, n, 0, n); }

static __global__ void poll(int n) {
  if ((int)threadIdx.x == n) {
    while (!atomicAdd(&flag, 0U)) continue; /* line: poll */
  }
  __syncthreads(); /* line: behind the poll */
}

static __global__ void count_polls(int n) {
  for (; !atomicCAS(&flag, 1U, 1U); n++) sink = n; /* line: counted poll */
}

static __global__ void spin(int n) {
  while (*(volatile unsigned *)&flag != (unsigned)n) continue; /* line: spin */
}

static __global__ void vote_for_ever(int n) {
  while (__any_sync(0xffffffff, *(volatile unsigned *)&flag != (unsigned)n)) continue; /* line: endless vote */
}

static __global__ void wait_for_all_blocks(int n) {
  if (threadIdx.x == 0) atomicAdd(&flag, 1U);
  while (*(volatile unsigned *)&flag < gridDim.x) __nanosleep(n);
}

/* Right, but long: thread 0 works with no atomic or barrier for `n` million steps, and the rest poll. */
static __global__ void work_long(int n) {
  if (blockIdx.x + threadIdx.x == 0) {
    for (long step = 0; step < n * 1000000L; step++) sink = (int)step;
    atomicExch(&flag, 1U);
  }
  while (!atomicAdd(&flag, 0U)) continue;
}

/* Right too: it meets at barriers, and its atomics change nothing. */
static __global__ void iterate_long(int n) {
  for (long step = 0; step < n * 1000L; step++) {
    atomicMin(&flag, 5U);
    __syncthreads();
  }
}

/* Right too: between pieces of work it looks whether it should stop. */
static __global__ void work_and_poll(int n) {
  for (int piece = 0; piece < n && !atomicAdd(&flag, 0U); piece++) {
    for (int step = 0; step < 500000; step++) sink = step;
  }
}

static __global__ void race(int n) {
  unsigned before = *(volatile unsigned *)&flag;
  __threadfence();
  assert(*(volatile unsigned *)&flag == before || (int)threadIdx.x != n); /* line: assert */
  *(volatile unsigned *)&flag = before + 1;
}

static __global__ void crash(int n) {
  __syncthreads();
  if ((int)threadIdx.x == n && blockIdx.x + 1 == gridDim.x)
    *(volatile int *)(size_t)flag = 1; /* line: crash */ /* NOLINT */
}

static __device__ int descend(int depth) { /* NOLINT(misc-no-recursion) */
  volatile char frame[1000] = {(char)depth};
  return depth ? descend(depth - 1) + frame[0] : 0;
}
static __global__ void recurse(int n) { sink = descend(n); }

static __global__ void greet(int n) {
  if ((int)threadIdx.x == n) printf("thread %u of block %u has %.1f\n", threadIdx.x, blockIdx.x, 0.5); /* line: greet */
  __syncthreads();
  if ((int)threadIdx.x < n) sink = __popc((unsigned)__activemask()); /* line: lower */
}

static __global__ void read_at(int n) {
  char *row = (char *)calloc(32, 1);
  __syncthreads();
  sink = (unsigned char)row[threadIdx.x == 3 ? n : 0]; /* line: stray read */
  free(row);
}

static __global__ void read_freed(int n) {
  volatile char *volatile row = (char *)calloc((size_t)n, 1);
  free((char *)row);
  char *next = (char *)malloc((size_t)n);
  sink = (unsigned char)row[n - 1]; /* line: late read */
  free(next);
}

static __global__ void read_shrunk(int n) {
  char *row = (char *)realloc(realloc(calloc(10, 1), 100), 21);
  row[20] = 1;
  sink = (unsigned char)row[n]; /* line: shrunk read */
  free(row);
}

static __global__ void free_twice(int n) {
  void *volatile block = malloc((size_t)n);
  free(block);
  free(block);
}

static __global__ void free_reused_twice(int n) {
  for (int round = 0; round < 4; round++) free(malloc((size_t)n));
  free_twice(n);
}

int main(int argc, char **argv) {
  if (argc < 4) return 99;
  unsigned blocks = (unsigned)strtoul(argv[2], NULL, 10);
  unsigned threads = (unsigned)strtoul(argv[3], NULL, 10);
  int n = argc > 4 ? (int)strtol(argv[4], NULL, 10) : 0;
#define TRY(kernel) \
  if (strcmp(argv[1], #kernel) == 0) return WH_LAUNCH(kernel, blocks, threads, n), (int)wh_emu_last_error();
  /* clang-format off */
  TRY(two_barriers) TRY(skip_barrier) TRY(skip_vote) TRY(wait_elsewhere) TRY(shuffle_down) TRY(bad_width) TRY(poll)
  TRY(count_polls) TRY(spin) TRY(vote_for_ever) TRY(wait_for_all_blocks) TRY(work_long) TRY(iterate_long) TRY(race)
  TRY(crash) TRY(recurse) TRY(greet) TRY(read_at) TRY(read_freed) TRY(read_shrunk) TRY(free_twice)
  TRY(free_reused_twice)
  TRY(work_and_poll)
  return 99;
  /* clang-format on */
}
