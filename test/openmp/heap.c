/* malloc and OpenMP's allocators in target regions. */
#include "cases.h"

static int holds(size_t bytes) {
  int served = 0;
#pragma omp target map(from : served)
  {
    char *block = hide(malloc(bytes));
    served = block != NULL;
    if (block) block[0] = block[bytes - 1] = 1;
    free(block);
  }
  return served;
}

CASE(allocates_55_mb_with_no_settings) { EXPECT_EQ(holds(55000000), 1); }
CASE(is_refused_55_mb) { EXPECT_EQ(holds(55000000), 0); }

CASE(recycles_an_8_mib_heap_100_times) {
  int nulls = 0;
#pragma omp target teams distribute parallel for num_teams(2) thread_limit(64) reduction(+ : nulls)
  for (int n = 0; n < 100 * 1024; n++) {
    void *block = hide(malloc(8192));
    nulls += !block;
    free(block);
  }
  EXPECT_EQ(nulls, 0);
  expect_used_and_empty();
}

CASE(allocates_in_one_region_and_frees_in_another) {
  int *blocks[300];
  int wrong = 0;
#pragma omp target teams distribute parallel for map(from : blocks)
  for (int n = 0; n < 300; n++) {
    blocks[n] = n % 2 ? SafeMalloc((n + 1) * sizeof(int), "rows") : malloc((n + 1) * sizeof(int));
    fill(blocks[n], n + 1, n);
  }
#pragma omp target teams distribute parallel for map(to : blocks) reduction(+ : wrong)
  for (int n = 0; n < 300; n++) {
    int *longer = realloc(blocks[299 - n], 5000);
    int *zeros = calloc(n + 1, sizeof(int));
    void *aligned = hide(aligned_alloc(256, 256));
    wrong += count_wrong(longer, 300 - n, 299 - n) + ((int *)hide(zeros))[n] + ((uintptr_t)aligned % 256 != 0);
    free(aligned);
    free(zeros);
    SafeFree(longer, "rows");
  }
  EXPECT_EQ(wrong, 0);
  expect_used_and_empty();
}

CASE(allocates_for_a_team) {
  int wrong = 0;
#pragma omp target teams num_teams(3) thread_limit(64) reduction(+ : wrong)
  {
    int *block = omp_alloc(500 * sizeof *block, omp_pteam_mem_alloc);
#pragma omp parallel for
    for (int n = 0; n < 500; n++) block[n] = 7 + n;
    wrong += count_wrong(block, 500, 7);
    omp_free(block, omp_pteam_mem_alloc);
  }
  EXPECT_EQ(wrong, 0);
  expect_used_and_empty();
}

#pragma omp begin declare target
static int misaligned(void *block, size_t alignment) { return !block || (uintptr_t)hide(block) % alignment; }

static int try_allocator(omp_allocator_handle_t allocator, size_t alignment) {
  int *block = omp_alloc(40, allocator);
  int *aligned = omp_aligned_alloc(512, 512, allocator);
  int wrong = misaligned(block, alignment) + misaligned(aligned, 512);
  fill(block, 10, 3);
  fill(aligned, 128, 4);
  omp_free(aligned, omp_null_allocator);
  block = omp_realloc(block, 3000, allocator, allocator);
  wrong += misaligned(block, alignment) + count_wrong(block, 10, 3);
  block = omp_realloc(block, 9000, omp_null_allocator, omp_null_allocator);
  wrong += misaligned(block, alignment) + count_wrong(block, 10, 3);
  wrong += omp_realloc(block, 0, allocator, allocator) != NULL;

  int *zeros = omp_calloc(128, sizeof *zeros, allocator);
  aligned = omp_aligned_calloc(64, 16, sizeof *aligned, allocator);
  wrong += misaligned(zeros, alignment) + misaligned(aligned, 64) + (zeros[1] | zeros[127] | aligned[15]);
  omp_free(zeros, allocator);
  omp_free(aligned, allocator);
  omp_free(NULL, allocator);
  return wrong + (omp_alloc(0, allocator) != NULL) + (omp_calloc(0, 4, allocator) != NULL);
}
#pragma omp end declare target

CASE(on_a_device_every_allocator_serves) {
  int wrong = 0;
#pragma omp target parallel for reduction(+ : wrong)
  for (int n = omp_null_allocator; n <= omp_thread_mem_alloc; n++)
    wrong += try_allocator((omp_allocator_handle_t)n, 16);
#pragma omp target map(tofrom : wrong)
  {
    omp_alloctrait_t traits[] = {{omp_atk_alignment, 128}, {omp_atk_fallback, omp_atv_null_fb}};
    omp_allocator_handle_t custom = omp_init_allocator(omp_default_mem_space, 2, traits);
    wrong += try_allocator(custom, 128);
    omp_destroy_allocator(custom);
  }
  EXPECT_EQ(wrong, 0);
  expect_used_and_empty();
}

/* On a GPU, clang 19 gives such variables static or stack memory. It calls __kmpc_alloc for a dependence object. */
CASE(on_a_device_clause_and_directive_allocate) {
  int wrong = 0;
  int row[20] = {0};
#pragma omp target uses_allocators(omp_high_bw_mem_alloc, omp_pteam_mem_alloc) map(tofrom : wrong) \
    allocate(omp_high_bw_mem_alloc : row) firstprivate(row)
  {
    int table[50];
#pragma omp allocate(table) allocator(omp_pteam_mem_alloc)
    omp_depend_t dependence;
#pragma omp depobj(dependence) depend(in : table)
    fill(table, 50, 1);
    fill(row, 20, 2);
    hide(&dependence);
    wrong += count_wrong(table, 50, 1) + count_wrong(row, 20, 2);
#pragma omp depobj(dependence) destroy
  }
  EXPECT_EQ(wrong, 0);
  expect_used_and_empty();
}

CASE(frees_twice) {
#pragma omp target
  {
    void *block = malloc(100);
    void *again = hide(block);
    free(block);
    free(again);
  }
}

CASE(runs_out_with_an_allocator_that_aborts) {
#pragma omp target
  {
    omp_alloctrait_t traits[] = {{omp_atk_fallback, omp_atv_abort_fb}};
    hide(omp_alloc(1024 * MIB, omp_init_allocator(omp_default_mem_space, 1, traits)));
  }
}
