/* A kernel that leaks on one path, and in the end gets NULL. docs/debugging.md hunts it down. */
#include <warpheap/emu.h>

__device__ float sums[1024];

static __global__ void smooth(unsigned step) {
  unsigned cell = blockIdx.x * blockDim.x + threadIdx.x;
  float *window = (float *)SafeMalloc(1024 * sizeof *window, "window");
  if (!window) return;
  window[0] = (float)(cell + step);
  if ((cell + step) % 8 == 0) return;
  sums[cell] += window[0];
  SafeFree(window, "window");
}

int main(void) {
  wh_heap_set_size(16 << 20);
  for (unsigned step = 0; step < 40; step++) WH_LAUNCH(smooth, 4, 256, step);
}
