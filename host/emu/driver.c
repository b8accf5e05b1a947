/* The emulator's driver: one device, whose memory is the host's. */
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <warpheap/emu_core.h>

#include "emu/poison.h"
#include "runtime/module/module.h"

static bool current_device(int *device) {
  *device = 0;
  return true;
}

static bool use_device(int device) { return device == 0; }

/* A launch returns when its kernel has ended, unless the kernel calls exit. */
static bool synchronize(void) { return !wh_emu_self(); }

/* A launch names its kernel by its name. */
static const char *describe_kernel(const void *kernel, size_t *counted_too) {
  *counted_too = 0;
  return kernel;
}

static bool succeed(void) { return true; }
static void do_nothing(void) {}
static const char *last_error(void) { return strerror(errno); }

/* Only pages that are touched cost memory. */
static void *allocate(size_t bytes) {
  void *memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  return memory == MAP_FAILED ? nullptr : memory;
}

static void release(void *memory, size_t bytes) {
  if ((uintptr_t)((const wh_heap *)wh_heap_symbol())->blocks - (uintptr_t)memory < bytes)
    wh_emu_poison_heap(nullptr, 0);
  munmap(memory, bytes);
}

static bool free_bytes(size_t *bytes) {
  *bytes = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE);
  return true;
}

/* `memory` starts an allocation, so whole pages can go back to the system, which makes them zero. */
static bool clear(void *memory, size_t bytes) {
  size_t whole_pages = bytes - bytes % (size_t)sysconf(_SC_PAGESIZE);
  memset((char *)memory + whole_pages, 0, bytes - whole_pages);
  return madvise(memory, whole_pages, MADV_DONTNEED) == 0;
}

static bool copy(void *to, const void *from, size_t bytes, wh_direction) {
  wh_emu_copy_unchecked(to, from, bytes);
  return true;
}

static void *map_host(void **memory, size_t) { return *memory; }

static bool publish(const wh_heap *heap) {
  wh_emu_poison_heap(heap->blocks, heap->block_bytes);
  return copy(wh_heap_symbol(), heap, sizeof *heap, WH_TO_DEVICE);
}

wh_driver wh_this_driver = {
    .back_end = WH_BACK_END_EMULATOR,
    .devices_of = WH_BACK_END_EMULATOR,
    .limit_call = "wh_heap_set_size()",
    .foreign_advice = " It may come from the host's malloc.",
    .needs_tags = true,
    .current_device = current_device,
    .use_device = use_device,
    .describe_kernel = describe_kernel,
    .synchronize = synchronize,
    .last_error = last_error,
    .begin = succeed,
    .end = do_nothing,
    .allocate = allocate,
    .release = release,
    .free_bytes = free_bytes,
    .clear = clear,
    .copy = copy,
    .map_host = map_host,
    .publish = publish,
};
