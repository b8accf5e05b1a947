// The heap that bench.cu times. The vendor's has no calloc or realloc, so those are written as a user would.
#pragma once

#ifdef BENCH_WARPHEAP
#include <warpheap/stack.h>
#endif

namespace heap {

#ifdef BENCH_BUMP
// The least that any heap must do: one atomic per warp each way, on a word per multiprocessor.
constexpr unsigned kCursors = 256;
__device__ unsigned long long cursors[kCursors][16];
__constant__ char *base;
constexpr size_t kShare = size_t{32} << 20;  // of each cursor, which goes round it

static void create(size_t /*bytes*/) {
  static char *memory;
  if (!memory) cudaMalloc(&memory, kShare * (kCursors + 1));
  cudaMemcpyToSymbol(base, &memory, sizeof memory);
}

static __device__ unsigned multiprocessor() {
  unsigned number;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(number));
  return number % kCursors;
}

static __device__ __noinline__ void *allocate_aligned(size_t size, unsigned alignment) {
  unsigned lanes = __activemask();
  unsigned rank = __popc(lanes & ((1U << threadIdx.x % 32) - 1));
  unsigned home = multiprocessor();
  size_t each = __reduce_max_sync(lanes, (unsigned)(size + alignment - 1) & ~(alignment - 1));
  size_t at = rank ? 0 : atomicAdd(&cursors[home][0], each * __popc(lanes));
  at = __shfl_sync(lanes, at, __ffs(lanes) - 1) + each * rank;
  return base + home * kShare + at % kShare;
}

static __device__ void *allocate(size_t size) { return allocate_aligned(size, 16); }
static __device__ void *allocate_array(size_t size) { return allocate(size); }

static __device__ void release(void *) {
  unsigned lanes = __activemask();
  if (threadIdx.x % 32 == __ffs(lanes) - 1) atomicAdd(&cursors[multiprocessor()][1], __popc(lanes));
}
#else
static void create(size_t bytes) {
#ifdef BENCH_WARPHEAP
  wh_heap_reset();
#else
  cudaDeviceReset();
#endif
  cudaDeviceSetLimit(cudaLimitMallocHeapSize, bytes);
}

static __device__ void *allocate(size_t size) { return malloc(size); }
static __device__ void *allocate_array(size_t size) { return new char[size]; }
static __device__ void *allocate_aligned(size_t size, unsigned alignment) {
  return __nv_aligned_device_malloc(size, alignment);
}
static __device__ void release(void *block) { free(block); }
#endif

#ifdef BENCH_WARPHEAP
static __device__ void *allocate_labelled(size_t size) { return SafeMalloc(size, "bench"); }
static __device__ void release_labelled(void *block) { SafeFree(block, "bench"); }
static __device__ void *allocate_zeros(size_t size) { return wh_calloc(1, size); }
static __device__ void *resize(void *block, size_t /*old_size*/, size_t size) { return wh_realloc(block, size); }

struct Stack : wh_stack {
  __device__ Stack() : wh_stack{} {}
  __device__ ~Stack() { wh_stack_end(this); }
  __device__ void *push(size_t size) { return wh_stack_push(this, size); }
  __device__ void pop(void *frame, size_t size) { wh_stack_pop(this, frame, size); }
};
#else
static __device__ void *allocate_labelled(size_t size) { return allocate(size); }
static __device__ void release_labelled(void *block) { release(block); }

// Sizes are rounded up to 16 bytes by every heap here.
static __device__ void *allocate_zeros(size_t size) {
  auto *block = (uint4 *)allocate(size);
  for (size_t n = 0; block && n * 16 < size; n++) block[n] = uint4{};
  return block;
}

static __device__ void *resize(void *block, size_t old_size, size_t size) {
  auto *moved = (uint4 *)allocate(size);
  for (size_t n = 0; moved && n * 16 < old_size; n++) moved[n] = ((uint4 *)block)[n];
  if (moved && block) release(block);
  return moved;
}

struct Stack {
  __device__ void *push(size_t size) { return allocate(size); }
  __device__ void pop(void *frame, size_t /*size*/) { release(frame); }
};
#endif

}  // namespace heap
