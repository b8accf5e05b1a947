// One source for the emulator and hipcc: launches, dynamic shared memory in a template, and the host calls.
#include <warpheap/emu.h>

template <class T>
static __global__ void reverse(T *values) {
  WH_DYNAMIC_SHARED(T, copy);
  copy[threadIdx.x] = values[threadIdx.x];
  __syncthreads();
  values[threadIdx.x] = copy[blockDim.x - 1 - threadIdx.x];
}

template <class T>
static bool reverses() {
  T values[] = {1, 2, 3};
  T *on_device = nullptr;
  if (cudaMalloc(&on_device, sizeof values) != cudaSuccess) return false;
  if (cudaMemcpy(on_device, values, sizeof values, cudaMemcpyHostToDevice) != cudaSuccess) return false;
  WH_LAUNCH_SHARED(reverse<T>, 1, dim3(3), sizeof values, on_device);
  return cudaMemcpy(values, on_device, sizeof values, cudaMemcpyDeviceToHost) == cudaSuccess &&
         cudaFree(on_device) == cudaSuccess && values[0] == 3 && values[2] == 1;
}

int main() { return reverses<char>() && reverses<double>() && cudaGetLastError() == cudaSuccess ? 0 : 1; }
