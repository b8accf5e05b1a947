// life NAME: one test of when and where the heap comes to be. Each needs a fresh process.
#include <cuda.h>
#include <warpheap/stack.h>

#include <cstring>
#include <map>
#include <string>
#include <thread>
#include <vector>

#include "expect.cuh"
#include "new_and_delete.h"
#include "runtime/driver.h"

constexpr size_t kMiB = size_t{1} << 20;

__device__ void *kept[8];

// Too much for CUDA's own 8 MB heap, so a block proves that ours was there.
static __global__ void keep(int slot) { kept[slot] = malloc(20 * kMiB); }
static __global__ void keep_little(int slot) { kept[slot] = malloc(100); }
static __global__ void drop(int slot) { free(kept[slot]); }

static bool is_kept(int slot) {
  void *block = nullptr;
  EXPECT_OK(cudaMemcpyFromSymbol(&block, kept, sizeof block, slot * sizeof block));
  return block != nullptr;
}

static size_t limit(cudaLimit which = cudaLimitMallocHeapSize) {
  size_t bytes = 0;
  EXPECT_OK(cudaDeviceGetLimit(&bytes, which));
  return bytes;
}

static size_t whole_stack() {
  size_t bytes = 0;
  EXPECT_OK(cuCtxGetLimit(&bytes, CU_LIMIT_STACK_SIZE));
  return bytes;
}

static size_t free_memory() {
  size_t bytes = 0;
  size_t total = 0;
  EXPECT_OK(cudaMemGetInfo(&bytes, &total));
  return bytes;
}

static bool has_context(int device) {
  unsigned flags = 0;
  int active = 0;
  EXPECT_OK(cuInit(0));
  EXPECT_OK(cuDevicePrimaryCtxGetState(device, &flags, &active));
  return active;
}

static int first_slot = 0;
static void *arguments[] = {&first_slot};

static void expect_first_launch_served() {
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT(is_kept(0));
}

static void by_chevrons() { keep<<<1, 1>>>(0); }
static void by_launch_call() { EXPECT_OK(cudaLaunchKernel(keep, 1, 1, arguments)); }
static void by_cooperative_launch() { EXPECT_OK(cudaLaunchCooperativeKernel(keep, 1, 1, arguments)); }

static void by_configured_launch() {
  cudaLaunchConfig_t how = {};
  how.gridDim = how.blockDim = 1;
  EXPECT_OK(cudaLaunchKernelEx(&how, keep, 0));
}

static void by_captured_graph() {
  cudaStream_t captured;
  cudaStream_t other;
  cudaGraph_t graph;
  cudaGraphExec_t replay;
  EXPECT_OK(cudaStreamCreate(&captured));
  EXPECT_OK(cudaStreamCreate(&other));
  EXPECT_OK(cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal));
  drop<<<1, 1, 0, captured>>>(0);
  keep<<<1, 1, 0, captured>>>(0);
  EXPECT_OK(cudaStreamEndCapture(captured, &graph));
  EXPECT_OK(cudaGraphInstantiate(&replay, graph));
  for (int round = 0; round < 20; round++) {
    EXPECT_OK(cudaGraphLaunch(replay, captured));
    drop<<<1, 1, 0, other>>>(1);
    keep_little<<<1, 1, 0, other>>>(1);
  }
  EXPECT(live_blocks() == 2);
}

// As when a library that was linked without our flags began the capture.
extern "C" cudaError_t __real_cudaStreamBeginCapture(cudaStream_t, cudaStreamCaptureMode);
static void inside_an_unseen_capture() {
  cudaStream_t stream;
  cudaGraph_t graph;
  cudaGraphExec_t replay;
  EXPECT_OK(cudaStreamCreate(&stream));
  EXPECT_OK(__real_cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  keep<<<1, 1, 0, stream>>>(0);
  EXPECT_OK(cudaStreamEndCapture(stream, &graph));
  EXPECT(whole_stack() < WH_STACK_RESERVE);
  EXPECT_OK(cudaGraphInstantiate(&replay, graph));
  EXPECT_OK(cudaGraphLaunch(replay, stream));
  EXPECT(whole_stack() > WH_STACK_RESERVE);
}

static void by_many_threads() {
  std::vector<std::thread> threads;
  threads.reserve(8);
  for (int slot = 0; slot < 8; slot++) threads.emplace_back([slot] { keep<<<1, 1>>>(slot); });
  for (std::thread &thread : threads) thread.join();
  EXPECT(live_blocks() == 8);
}

static struct Early {
  bool wanted = getenv("LAUNCH_EARLY") != nullptr;
  Early() {
    if (wanted) keep<<<1, 1>>>(0);
  }
  ~Early() {
    if (wanted) drop<<<1, 1>>>(0);
  }
} early;
static void by_static_constructor() { EXPECT(early.wanted); }

static void after_a_device_reset() {
  EXPECT_OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 30 * kMiB));
  for (int round = 0; round < 3; round++) {
    keep<<<1, 1>>>(0);
    EXPECT(live_blocks() == 1);
    EXPECT_OK(cudaDeviceReset());
    EXPECT(!has_context(0));
    EXPECT(limit() == 256 * kMiB);
  }
  keep<<<1, 1>>>(0);
}

extern "C" cudaError_t __real_cudaDeviceReset();
static void after_an_unseen_reset() {
  keep<<<1, 1>>>(0);
  EXPECT_OK(__real_cudaDeviceReset());
  keep<<<1, 1>>>(0);
  EXPECT(live_blocks() == 1);
}

// NOLINTNEXTLINE(misc-no-recursion)
static __device__ __noinline__ int fill_heap_from_depth(int depth) {
  volatile int frame[48];
  frame[depth] = depth;
  if (depth) return fill_heap_from_depth(depth - 1) + frame[depth];
  for (int n = 0; n < 40; n++) kept[1] = malloc(5000 + 64 * threadIdx.x);
  return 0;
}

static __global__ void recurse(int depth) { kept[2] = &kept[fill_heap_from_depth(depth) % 8]; }

// The recursion takes most of the 1 KiB that a thread has by default.
static void deep_in_a_recursion() {
  for (int round = 0; round < 2; round++) {
    EXPECT_OK(cudaDeviceReset());
    EXPECT_OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 30 * kMiB));
    EXPECT_OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 24 * kMiB));
    EXPECT(limit(cudaLimitStackSize) == 1024 && whole_stack() == 1024 + WH_STACK_RESERVE);
  }
  recurse<<<2, 64>>>(3);
  EXPECT_OK(cudaDeviceSetLimit(cudaLimitStackSize, 4096));
  for (int round = 0; round < 2; round++) {
    recurse<<<2, 64>>>(16);
    EXPECT(whole_stack() == 4096 + WH_STACK_RESERVE);
    EXPECT_OK(cudaDeviceSetLimit(cudaLimitStackSize, limit(cudaLimitStackSize)));
  }
  EXPECT(wh_heap_reset() == WH_OK);
  keep<<<1, 1>>>(0);
}

static void within_the_limit() {
  size_t before = free_memory();
  for (size_t bytes : {size_t{0}, 1000 * kMiB + 1, 100 * kMiB}) {
    EXPECT_OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, bytes));
    EXPECT(limit() == bytes);
    size_t lost = before - free_memory();
    EXPECT(lost + kMiB >= bytes && lost <= bytes + 8 * kMiB);
  }
  EXPECT(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 400000 * kMiB) == cudaErrorMemoryAllocation);
  cudaGetLastError();
  EXPECT(limit() == 100 * kMiB);
  EXPECT_OK(cudaDeviceSetLimit(cudaLimitStackSize, 2048));
  keep<<<1, 1>>>(0);
  EXPECT(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 200 * kMiB) == cudaErrorInvalidValue);
}

static void sized_by_options() {
  EXPECT_OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, kMiB));
  EXPECT(limit() == 48 * kMiB);
  keep<<<1, 1>>>(0);
}

static void on_a_crowded_device() {
  void *hog = nullptr;
  EXPECT_OK(cudaMalloc(&hog, free_memory() - 100 * kMiB));
  keep<<<1, 1>>>(0);
  EXPECT_OK(cudaGetLastError());
  EXPECT(limit() >= 30 * kMiB && limit() <= 50 * kMiB);
}

static void on_the_second_device_only() {
  int devices = 0;
  EXPECT_OK(cudaGetDeviceCount(&devices));
  if (devices < 3) exit(kSkipped);
  EXPECT(!has_context(0) && !has_context(1));
  EXPECT_OK(cudaSetDevice(1));
  keep<<<1, 1>>>(0);
  EXPECT(live_blocks() == 1 && !has_context(0));
  EXPECT_OK(cudaSetDevice(2));
  EXPECT_OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 64 * kMiB));
  EXPECT(live_blocks() == 0);
  EXPECT_OK(cudaSetDevice(1));
  EXPECT(limit() == 256 * kMiB && !has_context(0));
}

static void with_new_and_delete() {
  Objects *objects = nullptr;
  EXPECT_OK(cudaMallocManaged(&objects, sizeof *objects));
  *objects = {};
  create_objects<<<1, 1>>>(objects);
  EXPECT(live_blocks() == kObjectBlocks);
  EXPECT((uintptr_t)objects->wide % 512 == 0 && (uintptr_t)objects->wides % 512 == 0);
  destroy_objects<<<1, 1>>>(objects);
  EXPECT(live_blocks() == 0 && objects->deaths == 3);
  create_too_much<<<1, 1>>>(objects, 1024 * kMiB);
  keep<<<1, 1>>>(0);
  EXPECT_OK(cudaDeviceSynchronize());
  EXPECT(!objects->many);
}

static __global__ void trust_malloc(size_t bytes) { *(volatile int *)malloc(bytes) = 1; }

static void crashing_on_null() {
  trust_malloc<<<64, 256>>>(1024 * kMiB);
  EXPECT(cudaDeviceSynchronize() != cudaSuccess);
  _Exit(EXIT_SUCCESS);
}

static __global__ void push_for_ever() {
  wh_stack stack;
  wh_stack_begin(&stack);
  for (;;) *(volatile int *)wh_stack_push(&stack, kMiB) = 1;
}

static void exhausting_a_stack() {
  push_for_ever<<<4, 64>>>();
  EXPECT(cudaDeviceSynchronize() != cudaSuccess);
  _Exit(EXIT_SUCCESS);
}

static void never_waiting() {
  keep_little<<<1, 1>>>(0);
  drop<<<1, 1>>>(0);
  drop<<<1, 1>>>(0);
  while (cudaStreamQuery(nullptr) == cudaErrorNotReady) continue;
  exit(EXIT_SUCCESS);
}

int main(int argc, char **argv) {
#define TEST(name) \
  {                \
    #name, name    \
  }
  const std::map<std::string, void (*)()> tests = {TEST(by_chevrons),           TEST(by_launch_call),
                                                   TEST(by_cooperative_launch), TEST(by_configured_launch),
                                                   TEST(by_captured_graph),     TEST(inside_an_unseen_capture),
                                                   TEST(by_many_threads),       TEST(by_static_constructor),
                                                   TEST(after_a_device_reset),  TEST(after_an_unseen_reset),
                                                   TEST(within_the_limit),      TEST(sized_by_options),
                                                   TEST(on_a_crowded_device),   TEST(on_the_second_device_only),
                                                   TEST(with_new_and_delete),   TEST(crashing_on_null),
                                                   TEST(never_waiting),         TEST(exhausting_a_stack),
                                                   TEST(deep_in_a_recursion)};
  EXPECT(argc == 2 && tests.contains(argv[1]));
  tests.at(argv[1])();
  expect_first_launch_served();
  EXPECT(wh_heap_check() == WH_OK);
  puts("passed");
}
