// A user's program that knows nothing of warpheap. Its block is too large for the vendor's default heap.
#ifdef __HIP__
#include <hip/hip_runtime.h>
#define cudaMemcpyFromSymbol hipMemcpyFromSymbol
#endif
#include <cstdio>

struct alignas(64) Node {
  int value;
};

__device__ int sum;

__global__ void work(size_t bytes) {
  Node *node = new Node{40};
  int *block = static_cast<int *>(malloc(bytes));
  if (block) {
    block[threadIdx.x] = 2;
    sum = *static_cast<volatile int *>(block) + static_cast<volatile Node *>(node)->value;
  }
  free(block);
  delete node;
}

int main() {
  int result = 0;
  work<<<1, 1>>>(100 << 20);
  if (cudaMemcpyFromSymbol(&result, sum, sizeof result) != 0) return 1;
  printf("%d\n", result);
}
