/* A mesh that refines and coarsens, in a heap whose size was a guess. docs/profiling.md finds the right one. */
#include <warpheap/emu.h>

enum { CELLS = 4096, BLOCK_THREADS = 256, STEPS = 16 };

__device__ float *points[CELLS];
__device__ char *halos[CELLS / BLOCK_THREADS];

/* A front moves through the mesh, and cells near it need more points. */
static __device__ unsigned points_for(unsigned cell, unsigned step) {
  unsigned front = step * CELLS / STEPS;
  unsigned distance = cell > front ? cell - front : front - cell;
  return 8 + cell % 40 + (distance < step * (STEPS - step) * 16 ? 3000 - distance * 2 : 0);
}

static __global__ void refine(unsigned step) {
  unsigned cell = blockIdx.x * blockDim.x + threadIdx.x;
  float *fresh = (float *)SafeMalloc(points_for(cell, step) * sizeof *fresh, "points");
  if (!fresh) fresh = (float *)SafeMalloc(8 * sizeof *fresh, "coarse fallback");
  SafeFree(points[cell], "points");
  points[cell] = fresh;
  if (!threadIdx.x && !step) halos[blockIdx.x] = (char *)SafeMalloc(200000, "halo");
}

static __global__ void solve(void) {
  float *stencil = (float *)SafeMalloc(64 * sizeof *stencil, "stencil");
  __syncthreads();
  SafeFree(stencil, "stencil");
}

static __global__ void tear_down(void) {
  free(points[blockIdx.x * blockDim.x + threadIdx.x]);
  if (!threadIdx.x) free(halos[blockIdx.x]);
}

int main(void) {
  wh_heap_set_size(256 << 20);
  for (unsigned step = 0; step < STEPS; step++) {
    WH_LAUNCH(refine, CELLS / BLOCK_THREADS, BLOCK_THREADS, step);
    WH_LAUNCH(solve, CELLS / BLOCK_THREADS, BLOCK_THREADS);
  }
  WH_LAUNCH(tear_down, CELLS / BLOCK_THREADS, BLOCK_THREADS);
}
