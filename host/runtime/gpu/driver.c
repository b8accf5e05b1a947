/* The driver for CUDA and for HIP. */
#include "runtime/gpu/vendor.h"

static thread_local gpu_error last_failure;

/* From begin to end, under the runtime's lock. Our own stream waits for none of the program's. */
static gpu_stream stream;
static enum GPU(StreamCaptureMode) capture_mode;

static bool ok(gpu_error error) {
  if (error != GPU(Success)) last_failure = error;
  return error == GPU(Success);
}

static bool finished(gpu_error error) { return ok(error) && ok(GPU_REAL(StreamSynchronize)(stream)); }

gpu_error wh_gpu_error_of(wh_status status) {
  if (status == WH_OK) return GPU(Success);
  if (status == WH_ERROR_NO_MEMORY) return GPU_OUT_OF_MEMORY;
  return status == WH_ERROR_DEVICE && last_failure != GPU(Success) ? last_failure : GPU(ErrorInvalidValue);
}

static bool current_device(int *device) { return ok(GPU(GetDevice)(device)); }
static bool use_device(int device) { return ok(GPU(SetDevice)(device)); }
static bool synchronize(void) { return ok(GPU_REAL(DeviceSynchronize)()); }
static const char *last_error(void) { return GPU(GetErrorString)(last_failure); }

/* HIP 5.2 answers a question about a stale pointer with an error that the program would see. */
#ifndef __HIP_PLATFORM_AMD__
/* The program may get the heap's old address from a new allocation, but not our registered host memory. */
static bool still_holds(const void *device_memory, const void *host_memory) {
  const void *pointers[] = {host_memory, device_memory};
  for (int n = 0; n < 2; n++) {
    struct cudaPointerAttributes attributes;
    if (ok(cudaPointerGetAttributes(&attributes, pointers[n])) && attributes.type == cudaMemoryTypeUnregistered) {
      return false;
    }
  }
  return true;
}

static bool grow_stacks(size_t bytes) {
  size_t limit = 0;
  bool grew = ok(GPU_REAL(DeviceGetLimit)(&limit, cudaLimitStackSize)) &&
              ok(GPU_REAL(DeviceSetLimit)(cudaLimitStackSize, limit + bytes));
  if (!grew) cudaGetLastError(); /* the program's call goes on, and must not seem to have failed */
  return grew;
}

/* Stream 0 is the thread's own, or else the legacy stream, which cannot be captured. */
static bool is_captured(const wh_launch *launch) {
  enum cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
  ok(cudaStreamIsCapturing(launch->stream ? launch->stream : cudaStreamPerThread, &status));
  return status != cudaStreamCaptureStatusNone;
}
#endif

/* These fail only where the launch itself is about to. */
static const char *describe_kernel(const void *kernel, size_t *counted_too) {
#ifdef __HIP_PLATFORM_AMD__
  hipFuncAttributes attributes;
  if (!ok(hipFuncGetAttributes(&attributes, kernel))) return nullptr;
  *counted_too = attributes.sharedSizeBytes;
  return hipKernelNameRefByPtr(kernel, nullptr);
#else
  const char *name = nullptr;
  *counted_too = 0;
  return ok(cudaFuncGetName(&name, kernel)) ? name : nullptr;
#endif
}

static bool may_pad(const wh_launch *launch, size_t shared_bytes) {
  struct GPU(FuncAttributes) attributes;
  int before = 0;
  int after = 0;
  return ok(GPU(FuncGetAttributes)(&attributes, launch->kernel)) &&
         shared_bytes <= (size_t)attributes.maxDynamicSharedSizeBytes &&
         ok(GPU(OccupancyMaxActiveBlocksPerMultiprocessor)(&before, launch->kernel, (int)launch->threads,
                                                           launch->shared_bytes)) &&
         ok(GPU(OccupancyMaxActiveBlocksPerMultiprocessor)(&after, launch->kernel, (int)launch->threads,
                                                           shared_bytes)) &&
         before == after;
}

/* In relaxed mode, allocating does not invalidate a capture that is under way. */
static void swap_capture_mode(void) { ok(GPU(ThreadExchangeStreamCaptureMode)(&capture_mode)); }

static bool begin(void) {
  capture_mode = GPU(StreamCaptureModeRelaxed);
  swap_capture_mode();
  if (ok(GPU(StreamCreateWithFlags)(&stream, GPU(StreamNonBlocking)))) return true;
  swap_capture_mode();
  return false;
}

static void end(void) {
  ok(GPU(StreamDestroy)(stream));
  swap_capture_mode();
}

static void *allocate(size_t bytes) {
  void *memory = nullptr;
  return ok(GPU(Malloc)(&memory, bytes)) ? memory : nullptr;
}

static void release(void *memory, size_t) { ok(GPU(Free)(memory)); }

static bool free_bytes(size_t *bytes) {
  size_t total = 0;
  return ok(GPU(MemGetInfo)(bytes, &total));
}

static bool clear(void *memory, size_t bytes) { return finished(GPU(MemsetAsync)(memory, 0, bytes, stream)); }

static bool copy(void *to, const void *from, size_t bytes, wh_direction) {
  return finished(GPU(MemcpyAsync)(to, from, bytes, GPU(MemcpyDefault), stream));
}

static void unmap_host(void *memory) { ok(GPU(HostUnregister)(memory)); }

static void *map_host(void **memory, size_t bytes) {
  void *mapped = nullptr;
  if (!ok(GPU(HostRegister)(*memory, bytes, GPU(HostRegisterMapped)))) return nullptr;
  if (!ok(GPU(HostGetDevicePointer)(&mapped, *memory, 0))) unmap_host(*memory);
  return mapped;
}

static bool publish(const wh_heap *heap) {
  return finished(GPU(MemcpyToSymbolAsync)(wh_heap_symbol(), heap, sizeof *heap, 0, GPU(MemcpyHostToDevice), stream));
}

wh_driver wh_this_driver = {
#ifdef __HIP_PLATFORM_AMD__
    .back_end = WH_BACK_END_HIP,
    .devices_of = WH_BACK_END_HIP,
    .limit_call = "wh_heap_set_size()",
    .foreign_advice = " It may come from hipMalloc, or from HIP's own heap, by a file built without warpheap's flags.",
#else
    .back_end = WH_BACK_END_CUDA,
    .still_holds = still_holds,
    .grow_stacks = grow_stacks,
    .is_captured = is_captured,
    .devices_of = WH_BACK_END_CUDA,
    .limit_call = "cudaDeviceSetLimit(cudaLimitMallocHeapSize, bytes)",
    .foreign_advice =
        " It may come from cudaMalloc, or from CUDA's own heap, by a file built without warpheap's flags (-rdc=true).",
#endif
    .current_device = current_device,
    .use_device = use_device,
    .describe_kernel = describe_kernel,
    .may_pad = may_pad,
    .synchronize = synchronize,
    .last_error = last_error,
    .begin = begin,
    .end = end,
    .allocate = allocate,
    .release = release,
    .free_bytes = free_bytes,
    .clear = clear,
    .copy = copy,
    .map_host = map_host,
    .unmap_host = unmap_host,
    .publish = publish,
};
