#include "runtime/arena.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
  SHORTEST_COLUMN = 16,
  /* Pages that start out owned by small blocks. All columns begin in the same few groups, whose words would
   * otherwise take an atomic from every warp of the first kernel. */
  OWNED_ROWS = 8,
  LINE = sizeof(wh_line),
};

static size_t round_up(size_t value, size_t unit) { return (value + unit - 1) / unit * unit; }

static void plan(wh_heap *heap, size_t size) {
  *heap = (wh_heap){0};
  /* A page also pays two bytes for its group and the room index. */
  heap->page_count = (uint32_t)(size / (WH_PAGE + sizeof(wh_page) + 2));
  heap->block_bytes = (uint64_t)heap->page_count * WH_PAGE;
  if (!heap->page_count) return;
  heap->small_limit = WH_PAGE + 1;
  uint32_t columns = 1;
  for (; columns < WH_MAX_COLUMNS && 2 * columns * SHORTEST_COLUMN <= heap->page_count; columns *= 2) {
    heap->column_shift++;
  }
  heap->column_mask = columns - 1;
  heap->rows = heap->page_count / columns;
  heap->rows_reciprocal = UINT32_MAX / heap->rows + 1;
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
  arena->faults = aligned_alloc(host_page, round_up(sizeof(wh_fault_log), host_page));
  if (arena->faults) heap->faults = driver->map_host(arena->faults, round_up(sizeof(wh_fault_log), host_page));
  if (heap->faults && wh_arena_empty(arena, driver)) return WH_OK;
  wh_arena_destroy(arena, driver);
  return WH_ERROR_DEVICE;
}

bool wh_arena_empty(wh_arena *arena, const wh_driver *driver) {
  const wh_heap *heap = &arena->heap;
  memset(arena->faults, 0, sizeof *arena->faults);
  if (!driver->clear(arena->memory, arena->metadata_bytes)) return false;
  uint32_t owned = heap->rows < SHORTEST_COLUMN ? 0 : OWNED_ROWS * (heap->column_mask + 1) / WH_GROUP_PAGES;
  if (!owned) return true;

  wh_page *pages = calloc((size_t)owned * WH_GROUP_PAGES, sizeof *pages);
  if (!pages) return false;
  wh_group groups[OWNED_ROWS * WH_MAX_COLUMNS / WH_GROUP_PAGES] = {0};
  for (uint32_t n = 0; n < owned; n++) groups[n].owners = UINT32_MAX;
  for (uint32_t n = 0; n < owned * WH_GROUP_PAGES; n++) pages[n].state = WH_OWNED;
  bool uploaded = driver->upload(heap->groups, groups, owned * sizeof *groups) &&
                  driver->upload(heap->pages, pages, (size_t)owned * WH_GROUP_PAGES * sizeof *pages);
  free(pages);
  return uploaded;
}

void wh_arena_destroy(wh_arena *arena, const wh_driver *driver) {
  if (arena->heap.faults) driver->unmap_host(arena->faults);
  if (arena->memory) driver->release(arena->memory, arena->memory_bytes);
  wh_arena_abandon(arena);
}

void wh_arena_abandon(wh_arena *arena) {
  free(arena->faults);
  *arena = (wh_arena){0};
}
