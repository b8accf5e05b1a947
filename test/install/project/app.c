#include <warpheap/emu.h>

static __global__ void work(void) { *(int *)malloc(42 * 1024) = 1; }

int main(void) {
  wh_stats stats;
  WH_LAUNCH(work, 1, 1);
  if (wh_heap_stats(&stats) != WH_OK) return 1;
  printf("%d\n", (int)(stats.total.live_bytes / 1024));
}
