/* shadowed THREADS SEED [churn]: random calls at four sites, with a count of its own that it prints after each launch.
 * Launches take turns to allocate and to free, so that the peaks do not depend on the schedule; a last one may do both
 * at once. */
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "kernels.h"

enum { SITES = 4, MOST_THREADS = 1 << 14, BINS = 24, ROUNDS = 3 };

/* Each thread has its own. */
typedef struct shadow {
  void *block;
  uint64_t size, site;
  struct {
    uint64_t allocations, frees, bytes, failures, bins[BINS];
  } at[SITES];
} shadow;

#pragma omp begin declare target
static DEVICE uint32_t mix(uint32_t x) {
  x = (x ^ x >> 16) * 0x7feb352dU;
  x = (x ^ x >> 15) * 0x846ca68bU;
  return x ^ x >> 16;
}

static DEVICE void forget(shadow *s) {
  if (s->block) s->at[s->site].frees++;
  s->block = NULL;
}

static DEVICE void take_one(shadow *s, uint32_t chance) {
  uint64_t site = chance % SITES;
  uint64_t size = chance / SITES % 50 ? mix(chance) % (16U << mix(~chance) % 13) : (uint64_t)1 << 50;
  void *block = site == 0   ? SafeMalloc(size, "zero")
                : site == 1 ? SafeMalloc(size, "one")
                : site == 2 ? wh_aligned_alloc(32 << chance % 7, size)
                            : wh_calloc(1, size);
  s->at[site].failures += !block;
  if (!block) return;
  unsigned bin = 0;
  while (size > (uint64_t)16 << bin) bin++;
  s->block = block, s->size = size, s->site = site;
  s->at[site].allocations++, s->at[site].bytes += size, s->at[site].bins[bin]++;
}

static DEVICE void give_one(shadow *s) {
  SafeFree(s->block, "any");
  forget(s);
}
#pragma omp end declare target

/* `offset` is the shadows' address, and `size` the seed. Blocks are freed by other threads than took them. */
#define SHADOWS ((shadow *)a.offset) /* NOLINT(performance-no-int-to-ptr) */
KERNEL(fill) {
  if (!SHADOWS[i].block) take_one(&SHADOWS[i], mix(i + (uint32_t)a.size));
}
KERNEL(thin) {
  if (mix(i ^ (uint32_t)a.size) % 3) give_one(&SHADOWS[a.threads - 1 - i]);
}
KERNEL(churn) {
  for (uint32_t n = 0; n < 4; n++) give_one(&SHADOWS[i]), take_one(&SHADOWS[i], mix(i * 4 + n + (uint32_t)a.size));
}

#if defined(_OPENMP)
void *llvm_omp_target_alloc_shared(size_t size, int device);
#define SHARE(pointer, size) (*(pointer) = (shadow *)llvm_omp_target_alloc_shared(size, 0))
#else
#define SHARE(pointer, size) cudaMallocManaged((void **)(pointer), size, cudaMemAttachGlobal)
#endif

static void print_shadow(const shadow *shadows, unsigned threads) {
  for (uint64_t site = 0; site < SITES; site++) {
    unsigned long long sums[5 + BINS] = {0};
    for (const shadow *s = shadows; s < shadows + threads; s++) {
      sums[0] += s->at[site].allocations, sums[1] += s->at[site].frees, sums[2] += s->at[site].bytes;
      sums[3] += s->at[site].failures, sums[4] += s->block && s->site == site ? s->size : 0;
      for (int bin = 0; bin < BINS; bin++) sums[5 + bin] += s->at[site].bins[bin];
    }
    for (int n = 0; n < 5 + BINS; n++) printf("%s%llu", n ? "," : site ? "],[" : "[[", sums[n]);
  }
  puts("]]");
}

int main(int argc, char **argv) {
  if (argc < 3) return EXIT_FAILURE;
  shadow *shadows = NULL;
  arguments a = {strtoul(argv[2], NULL, 10) * 1000003, 0, 0, (unsigned)strtoul(argv[1], NULL, 10)};
  SHARE(&shadows, a.threads * sizeof *shadows);
  if (!shadows) return EXIT_FAILURE;
  memset(shadows, 0, a.threads * sizeof *shadows);
  a.offset = (long)shadows;
  for (int launch = 0; launch < 2 * ROUNDS + (argc > 3); launch++, a.size += MOST_THREADS * 4) {
    if (launch == 2 * ROUNDS) {
      RUN(churn, a);
    } else if (launch % 2) {
      RUN(thin, a);
    } else {
      RUN(fill, a);
    }
    print_shadow(shadows, a.threads);
  }
}
