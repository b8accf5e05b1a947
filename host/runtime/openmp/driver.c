/* The driver for OpenMP, on libomptarget. */
#include "runtime/openmp/driver.h"

#include <dlfcn.h>

thread_local int wh_openmp_device = OFFLOAD_DEFAULT_DEVICE;
const offload_library *wh_openmp_library;

/* What `#pragma omp declare target` would emit for the device's wh_the_heap. */
static wh_heap host_copy;
static __attribute__((used, retain, section("omp_offloading_entries"), aligned(1))) offload_entry entry = {
    &host_copy, "wh_the_heap", sizeof host_copy, 0, 0};

static wh_heap published[WH_MAX_DEVICES];

static int device_number(void) {
  return wh_openmp_device == OFFLOAD_DEFAULT_DEVICE ? omp_get_default_device() : wh_openmp_device;
}

static bool current_device(int *device) {
  *device = device_number();
  return *device >= 0 && *device < omp_get_num_devices();
}

static bool use_device(int device) {
  wh_openmp_device = device;
  return true;
}

static const char *describe_kernel(const void *kernel, size_t *counted_too) {
  const offload_library *library = wh_openmp_library;
  *counted_too = 0;
  for (const offload_entry *e = library ? library->first_entry : nullptr; e && e < library->entries_end; e++) {
    if (e->address == kernel) return e->name;
  }
  return nullptr;
}

/* A region has ended when its construct has, or the task that waits for it. */
static bool succeed(void) { return true; }
static void do_nothing(void) {}
static const char *last_error(void) { return "libomptarget failed (LIBOMPTARGET_INFO=-1 tells more)"; }
static void *allocate(size_t bytes) { return omp_target_alloc(bytes, device_number()); }

static void release(void *memory, size_t) { omp_target_free(memory, device_number()); }

static bool copy(void *to, const void *from, size_t bytes, wh_direction direction) {
  int to_device = direction == WH_TO_HOST ? omp_get_initial_device() : device_number();
  int from_device = direction == WH_TO_DEVICE ? omp_get_initial_device() : device_number();
  return omp_target_memcpy(to, from, bytes, 0, 0, to_device, from_device) == 0;
}

/* omp_target_memset fills a buffer on the host and copies that over, so it only starts the job. */
static bool clear(void *memory, size_t bytes) {
  size_t first = bytes < 1 << 16 ? bytes : 1 << 16;
  return omp_target_memset(memory, 0, first, device_number()) &&
         wh_repeat_within(&wh_this_driver, memory, first, bytes);
}

/* libomptarget cannot map memory of ours, so the log moves to pinned memory of its own. */
static void *map_host(void **memory, size_t bytes) {
  return *memory = llvm_omp_target_alloc_host(bytes, device_number());
}

/* libomptarget has loaded CUDA's driver, and has just made the device's context current to set the heap up. */
static bool grow_stacks(size_t bytes) {
  enum { CU_LIMIT_STACK_SIZE = 0 };
  if (wh_this_driver.devices_of != WH_BACK_END_CUDA) return true;
  union {
    void *found;
    int (*get)(size_t *value, int limit);
    int (*set)(int limit, size_t value);
  } getter = {dlsym(RTLD_DEFAULT, "cuCtxGetLimit")}, setter = {dlsym(RTLD_DEFAULT, "cuCtxSetLimit")};
  size_t limit = 0;
  return getter.found && setter.found && !getter.get(&limit, CU_LIMIT_STACK_SIZE) &&
         !setter.set(CU_LIMIT_STACK_SIZE, limit + bytes);
}

/* libomptarget runs the device's destructors as it shuts down, and then releases the vendor's runtime, with the log
 * that they wrote. Both runtimes count their users, so one more keeps it. */
static bool outlive(void) {
  bool is_cuda = wh_this_driver.devices_of == WH_BACK_END_CUDA;
  union {
    void *found;
    int (*retain)(void **context, int device);
    int (*initialise)(void);
  } call = {dlsym(RTLD_DEFAULT, is_cuda ? "cuDevicePrimaryCtxRetain" : "hsa_init")};
  void *context = nullptr;
  if (!call.found || wh_this_driver.devices_of == WH_BACK_END_OPENMP) return false;
  return (is_cuda ? call.retain(&context, device_number()) : call.initialise()) == 0;
}

static void update(int device) {
  void *base = &host_copy;
  int64_t size = sizeof host_copy;
  int64_t type = OFFLOAD_MAP_TO;
  host_copy = published[device];
  __tgt_target_data_update_mapper(nullptr, device, 1, &base, &base, &size, &type, nullptr, nullptr);
}

static bool publish(const wh_heap *heap) {
  published[device_number()] = *heap;
  published[device_number()].in_regions = UINT32_MAX;
  update(device_number());
  return true;
}

void wh_openmp_end_regions(int device) {
  wh_heap *heap = &published[device];
  if (!heap->in_regions) return;
  heap->in_regions = 0;
  heap->is_ending = 1;
  if (heap->shadow) heap->watches_free = 1, heap->fast_bytes = heap->profiled_fast_bytes = 0;
  update(device);
}

wh_driver wh_this_driver = {
    .back_end = WH_BACK_END_OPENMP,
    .devices_of = WH_BACK_END_OPENMP,
    .limit_call = "LIBOMPTARGET_HEAP_SIZE, in bytes",
    .limit_variable = "LIBOMPTARGET_HEAP_SIZE",
    .foreign_advice = " It may come from omp_target_alloc, from the host, or from a library linked without warpheap.",
    .current_device = current_device,
    .use_device = use_device,
    .describe_kernel = describe_kernel,
    .outlive = outlive,
    .synchronize = succeed,
    .last_error = last_error,
    .begin = succeed,
    .end = do_nothing,
    .allocate = allocate,
    .release = release,
    .grow_stacks = grow_stacks,
    .clear = clear,
    .copy = copy,
    .map_host = map_host,
    .publish = publish,
};
