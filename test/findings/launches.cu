// A kernel is known by name on every launch route, and keeps all the shared memory that it may have.
#include <cstdlib>

__device__ void *volatile lost;

template <int bytes>
__global__ void leak() {
  lost = malloc(bytes);
}

int main() {
  cudaStream_t streams[2];
  cudaGraph_t graph;
  cudaGraphExec_t replay;
  for (cudaStream_t &stream : streams) cudaStreamCreate(&stream);
  cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
  leak<1><<<1, 1, 0, streams[0]>>>();
  leak<2><<<1, 1, 0, streams[0]>>>();
  cudaStreamEndCapture(streams[0], &graph);
  cudaGraphInstantiate(&replay, graph);
  cudaGraphLaunch(replay, streams[0]);
  leak<3><<<1, 1, 0, streams[1]>>>();
  cudaLaunchCooperativeKernel(leak<4>, 1, 1, nullptr);
  cudaLaunchConfig_t how = {};
  how.gridDim = how.blockDim = 1;
  cudaLaunchKernelEx(&how, leak<5>);
  leak<6><<<1, 1, 48 << 10>>>();
  leak<7><<<1, 1, 1>>>();
  return cudaGetLastError() != cudaSuccess;
}
