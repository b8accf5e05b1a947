/* The emulator's benchmark kernels. They use nothing but the dialect, so that other runtimes can run them too. */
#ifndef WH_BENCH_EMU_KERNELS_H
#define WH_BENCH_EMU_KERNELS_H

static inline __device__ unsigned thread_number(void) { return blockIdx.x * blockDim.x + threadIdx.x; }

static __global__ void scale_and_add(float *y, const float *x, unsigned count) {
  unsigned i = thread_number();
  if (i < count) y[i] = 2 * x[i] + 1;
}

static __global__ void scale_and_add_tile(float *y, const float *x, unsigned width) {
  unsigned i = (blockIdx.y * blockDim.y + threadIdx.y) * width + thread_number();
  y[i] = 2 * x[i] + 1;
}

static __global__ void reduce(float *sums, const float *x) {
  __shared__ float partial[1024];
  partial[threadIdx.x] = x[thread_number()];
  __syncthreads();
  for (unsigned half = blockDim.x / 2; half; half /= 2) {
    if (threadIdx.x < half) partial[threadIdx.x] += partial[threadIdx.x + half];
    __syncthreads();
  }
  if (threadIdx.x == 0) sums[blockIdx.x] = partial[0];
}

static __global__ void scan(float *sums, const float *x) {
  float sum = x[thread_number()];
  for (unsigned reach = 1; reach < (unsigned)warpSize; reach *= 2) {
    float below = __shfl_up_sync(0xffffffff, sum, reach);
    if ((threadIdx.x & (unsigned)(warpSize - 1)) >= reach) sum += below;
  }
  sums[thread_number()] = sum;
}

static inline __device__ float *filled_block(unsigned seed, float value) {
  float *block = (float *)malloc(16 + (seed * 2654435761U >> 23));
  *(volatile float *)block = value;
  return block;
}

enum { CHURN_ROUNDS = 4 };

/* Blocks of 16 to 527 bytes, each freed at once by its owner. */
static __global__ void churn_temporaries(float *sums, const float *x) {
  float sum = 0;
  for (unsigned round = 0; round < CHURN_ROUNDS; round++) {
    float *block = filled_block(thread_number() * CHURN_ROUNDS + round, x[thread_number()]);
    sum += *(volatile float *)block;
    free(block);
  }
  sums[thread_number()] = sum;
}

/* The same, but a neighbour frees each block after a barrier. */
static __global__ void churn_between_threads(float *sums, const float *x) {
  __shared__ float *blocks[1024];
  float sum = 0;
  for (unsigned round = 0; round < CHURN_ROUNDS; round++) {
    blocks[threadIdx.x ^ 1] = filled_block(thread_number() * CHURN_ROUNDS + round, x[thread_number() ^ 1]);
    __syncthreads();
    sum += *blocks[threadIdx.x];
    free(blocks[threadIdx.x]);
    __syncthreads();
  }
  sums[thread_number()] = sum;
}

/* Each thread replaces a block that another left in the last launch. */
static __global__ void churn_between_launches(float **blocks, unsigned seed) {
  unsigned i = (thread_number() + seed * 4099) & (gridDim.x * blockDim.x - 1);
  free(blocks[i]);
  blocks[i] = seed ? filled_block(i + seed, 1) : NULL;
}

#endif
