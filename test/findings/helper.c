/* Code that knows nothing of warpheap. */
#include <stdlib.h>

#ifdef __CUDACC__
#define DEVICE __device__
#else
#define DEVICE
#endif

#pragma omp begin declare target
DEVICE char *make_buffer(size_t size) {
  char *buffer = (char *)malloc(size); /* line: helper */
  if (buffer) *buffer = 1;
  return buffer;
}
#pragma omp end declare target
