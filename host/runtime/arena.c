#include "runtime/arena.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
  SHORTEST_COLUMN = 16,
  /* Small blocks start out owning the lower three quarters of the heap, up to 1 GiB, which spares the first kernels
   * a round trip to adopt each page. */
  MOST_OWNED_GROUPS = 2048,
  LONGEST_COLUMN = 1 << 16,
  LINE = sizeof(wh_line),
};

static size_t round_up(size_t value, size_t unit) { return (value + unit - 1) / unit * unit; }

static void plan(wh_heap *heap, size_t size) {
  *heap = (wh_heap){0};
  /* A page also pays two bytes for its group and the room index. */
  heap->page_count = (uint32_t)(size / (WH_PAGE + sizeof(wh_page) + 2));
  heap->block_bytes = (uint64_t)heap->page_count * WH_PAGE;
  if (!heap->page_count) return;
  uint32_t columns = 1;
  for (; columns < WH_MAX_COLUMNS && 2 * columns * SHORTEST_COLUMN <= heap->page_count; columns *= 2) {
    heap->column_shift++;
  }
  heap->column_mask = columns - 1;
  heap->rows = heap->page_count / columns < LONGEST_COLUMN ? heap->page_count / columns : LONGEST_COLUMN;
  heap->bump_end = heap->rows * WH_PAGE_GRANULES;
  uint32_t nodes = heap->page_count;
  for (uint32_t level = 0; level < 2 || nodes > 1; level++) {
    nodes = (nodes + WH_GROUP_PAGES - 1) / WH_GROUP_PAGES;
    heap->room_level_start[level + 1] = heap->room_level_start[level] + nodes;
    heap->root_level = level;
  }
}

wh_status wh_arena_create(wh_arena *arena, const wh_driver *driver, size_t size) {
  if (size > WH_LARGEST_HEAP) return WH_ERROR_NO_MEMORY;
  *arena = (wh_arena){.size = size};
  wh_heap *heap = &arena->heap;
  plan(heap, size);
  size_t groups = round_up(sizeof(wh_control), LINE);
  size_t rooms = round_up(groups + heap->room_level_start[1] * sizeof(wh_group), LINE);
  size_t pages = round_up(rooms + heap->room_level_start[heap->root_level + 1] * sizeof(uint64_t), LINE);
  arena->metadata_bytes = pages + heap->page_count * sizeof(wh_page);
  arena->memory_bytes = arena->metadata_bytes + WH_PAGE + heap->block_bytes;
  arena->memory = driver->allocate(arena->memory_bytes);
  if (!arena->memory) return WH_ERROR_NO_MEMORY;

  heap->control = (wh_control *)arena->memory;
  heap->groups = (wh_group *)(arena->memory + groups);
  heap->rooms = (uint64_t *)(arena->memory + rooms);
  heap->pages = (wh_page *)(arena->memory + pages);
  char *metadata_end = arena->memory + arena->metadata_bytes;
  heap->blocks = metadata_end + (WH_PAGE - (uintptr_t)metadata_end % WH_PAGE);

  size_t host_page = (size_t)sysconf(_SC_PAGESIZE);
  void *log = arena->own_faults = aligned_alloc(host_page, round_up(sizeof(wh_fault_log), host_page));
  if (log) heap->faults = driver->map_host(&log, round_up(sizeof(wh_fault_log), host_page));
  arena->faults = log;
  if (heap->faults && wh_arena_empty(arena, driver)) return WH_OK;
  wh_arena_destroy(arena, driver);
  return WH_ERROR_DEVICE;
}

/* Fills device memory with `count` copies of `pattern`, doubling what is already there. */
static bool repeat(const wh_driver *driver, void *to, const void *pattern, size_t size, size_t count) {
  bool copied = count == 0 || driver->copy(to, pattern, size, WH_TO_DEVICE);
  for (size_t done = 1; copied && done < count; done *= 2) {
    copied = driver->copy((char *)to + done * size, to, (done < count - done ? done : count - done) * size,
                          WH_WITHIN_DEVICE);
  }
  return copied;
}

bool wh_arena_empty(wh_arena *arena, const wh_driver *driver) {
  if (arena->faults) memset(arena->faults, 0, sizeof *arena->faults);
  size_t owned = (size_t)arena->heap.page_count * 3 / 4 / WH_GROUP_PAGES;
  if (owned > MOST_OWNED_GROUPS) owned = MOST_OWNED_GROUPS;
  wh_group group = {.owners = UINT32_MAX};
  wh_page pages[WH_GROUP_PAGES] = {0};
  for (int n = 0; n < WH_GROUP_PAGES; n++) pages[n].state = WH_OWNED;
  return driver->clear(arena->memory, arena->metadata_bytes) &&
         repeat(driver, arena->heap.groups, &group, sizeof group, owned) &&
         repeat(driver, arena->heap.pages, pages, sizeof pages, owned);
}

void wh_arena_destroy(wh_arena *arena, const wh_driver *driver) {
  if (arena->heap.faults && arena->faults == arena->own_faults) {
    if (driver->unmap_host) {
      driver->unmap_host(arena->faults);
    } else if (driver->back_end != driver->devices_of) {
      arena->own_faults = NULL; /* another back end mapped it, and it stays mapped */
    }
  }
  if (arena->memory) driver->release(arena->memory, arena->memory_bytes);
  wh_arena_abandon(arena);
}

void wh_arena_abandon(wh_arena *arena) {
  free(arena->own_faults);
  *arena = (wh_arena){0};
}
