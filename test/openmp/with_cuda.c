/* Blocks pass between target regions and the kernels of ../cuda/library.cu. */
#include "cases.h"

void cuda_take(void **block);
void cuda_give(void **block);
int cudaMallocManaged(void *pointer, size_t bytes, unsigned flags);
int cudaDeviceSynchronize(void);
int cudaDeviceGetLimit(size_t *value, int limit);

/* Whichever back end comes first adds the reserve, and the other does not add it again. */
static void expect_one_stack_reserve(void) {
  enum { STACK_SIZE = 0 };
  size_t bytes = 0;
  EXPECT_EQ(cudaDeviceGetLimit(&bytes, STACK_SIZE), 0);
  EXPECT_EQ(bytes, 1024 + 2048);
}

static void **new_cell(void) {
  void **cell = NULL;
  EXPECT_EQ(cudaMallocManaged(&cell, sizeof *cell, 1), 0);
  return cell;
}

static void give_to_cuda(void) {
  void **block = new_cell();
#pragma omp target is_device_ptr(block)
  *block = malloc(100);
  expect_one_stack_reserve();
  cuda_give(block);
  EXPECT_EQ(cudaDeviceSynchronize(), 0);
  expect_used_and_empty();
}

static void take_from_cuda(void) {
  void **block = new_cell();
  cuda_take(block);
  EXPECT_EQ(cudaDeviceSynchronize(), 0);
  EXPECT_EQ(*block != NULL, 1);
#pragma omp target is_device_ptr(block)
  {
    free(*block);
    free(hide(malloc(1)));
  }
  expect_used_and_empty();
}

CASE(has_one_heap_that_openmp_sets_up) { give_to_cuda(), take_from_cuda(); }
CASE(has_one_heap_that_cuda_sets_up) { take_from_cuda(), give_to_cuda(); }
