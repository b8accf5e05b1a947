/* The driver for OpenMP, on libomptarget. */
#include "runtime/openmp/driver.h"

_Thread_local int wh_openmp_device = OFFLOAD_DEFAULT_DEVICE;

/* What `#pragma omp declare target` would emit for the device's wh_the_heap. */
static wh_heap host_copy;
static __attribute__((used, retain, section("omp_offloading_entries"), aligned(1))) offload_entry entry = {
    &host_copy, "wh_the_heap", sizeof host_copy, 0, 0};

static bool published[WH_MAX_DEVICES];

static int device_number(void) {
  return wh_openmp_device == OFFLOAD_DEFAULT_DEVICE ? omp_get_default_device() : wh_openmp_device;
}

static bool current_device(int *device) {
  *device = device_number();
  return *device >= 0 && *device < omp_get_num_devices();
}

/* A region has ended when its construct has, or the task that waits for it. */
static bool succeed(void) { return true; }
static void do_nothing(void) {}
static const char *last_error(void) { return "libomptarget failed (LIBOMPTARGET_INFO=-1 tells more)"; }
static void *allocate(size_t bytes) { return omp_target_alloc(bytes, device_number()); }

static void release(void *memory, size_t bytes) {
  (void)bytes;
  omp_target_free(memory, device_number());
}

static bool clear(void *memory, size_t bytes) { return omp_target_memset(memory, 0, bytes, device_number()) != NULL; }

static bool copy(void *to, const void *from, size_t bytes, wh_direction direction) {
  int to_device = direction == WH_TO_HOST ? omp_get_initial_device() : device_number();
  int from_device = direction == WH_TO_DEVICE ? omp_get_initial_device() : device_number();
  return omp_target_memcpy(to, from, bytes, 0, 0, to_device, from_device) == 0;
}

/* libomptarget cannot map memory of ours, so the log moves to pinned memory of its own. */
static void *map_host(void **memory, size_t bytes) {
  return *memory = llvm_omp_target_alloc_host(bytes, device_number());
}

static void update(int device, void *part, size_t bytes) {
  void *base = &host_copy;
  int64_t size = (int64_t)bytes;
  int64_t type = OFFLOAD_MAP_TO;
  __tgt_target_data_update_mapper(NULL, device, 1, &base, &part, &size, &type, NULL, NULL);
}

static bool publish(const wh_heap *heap) {
  host_copy = *heap;
  host_copy.in_regions = UINT32_MAX;
  update(device_number(), &host_copy, sizeof host_copy);
  published[device_number()] = true;
  return true;
}

void wh_openmp_end_regions(int device) {
  host_copy.in_regions = 0;
  if (published[device]) update(device, &host_copy.in_regions, sizeof host_copy.in_regions);
}

wh_driver wh_this_driver = {
    .back_end = WH_BACK_END_OPENMP,
    .devices_of = WH_BACK_END_OPENMP,
    .limit_call = "LIBOMPTARGET_HEAP_SIZE, in bytes",
    .limit_variable = "LIBOMPTARGET_HEAP_SIZE",
    .foreign_advice = " It may come from omp_target_alloc, from the host, or from a library linked without warpheap.",
    .current_device = current_device,
    .synchronize = succeed,
    .last_error = last_error,
    .begin = succeed,
    .end = do_nothing,
    .allocate = allocate,
    .release = release,
    .clear = clear,
    .copy = copy,
    .map_host = map_host,
    .publish = publish,
};
