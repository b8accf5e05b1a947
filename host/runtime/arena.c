#include "runtime/arena.h"

enum {
  SHORTEST_COLUMN = 16,
  /* Small blocks start out owning the lower three quarters of the heap, up to 1 GiB, which spares the first kernels
   * a round trip to adopt each page. */
  MOST_OWNED_GROUPS = 2048,
  LONGEST_COLUMN = 1 << 16,
  LINE = sizeof(wh_line),
  HOST_PAGE = 1 << 16, /* of any size. A driver clears from the start of one */
};

static size_t round_up(size_t value, size_t unit) { return (value + unit - 1) / unit * unit; }

/* A page also pays two bytes for its group and the room index. */
static uint32_t pages_in(size_t size) { return (uint32_t)(size / (WH_PAGE + sizeof(wh_page) + 2)); }

static void plan(wh_heap *heap, size_t size) {
  *heap = (wh_heap){};
  heap->page_count = pages_in(size);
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

/* Lays out a heap with room for `physical` bytes, and allocates it. */
static bool allocate(wh_arena *arena, const wh_driver *driver, size_t physical, const wh_settings *settings,
                     uint32_t ring_bytes) {
  wh_heap *heap = &arena->heap;
  plan(heap, physical < WH_LARGEST_HEAP ? physical : WH_LARGEST_HEAP);
  size_t groups = round_up(sizeof(wh_control), LINE);
  size_t rooms = round_up(groups + heap->room_level_start[1] * sizeof(wh_group), LINE);
  size_t pages = round_up(rooms + heap->room_level_start[heap->root_level + 1] * sizeof(uint64_t), LINE);
  size_t tags = round_up(pages + heap->page_count * sizeof(wh_page), LINE);
  size_t rings = tags + (driver->needs_tags ? heap->block_bytes / WH_GRANULE : 0);
  size_t shadow = rings + wh_ring_slots(ring_bytes) * sizeof(uint64_t);
  bool counts = settings->profile_mode == WH_COUNTS;
  bool has_shadow = wh_has_shadow(settings);
  size_t checks = shadow + (has_shadow ? heap->block_bytes / WH_GRANULE * sizeof(uint64_t) + LINE : 0);
  size_t end = checks + (settings->checks ? sizeof(wh_checks) : 0);
  size_t counters = round_up(end, HOST_PAGE);
  size_t briefs = counters + sizeof(wh_counters);
  bool has_briefs = counts && settings->level == WH_BASIC;
  if (counts) end = briefs + (has_briefs ? heap->block_bytes / WH_GRANULE * sizeof(uint16_t) : 0);
  arena->metadata_bytes = settings->checks ? checks + offsetof(wh_checks, calls) : end;
  arena->memory_bytes = end + WH_PAGE + heap->block_bytes;
  char *memory = arena->memory = driver->allocate(arena->memory_bytes);
  if (!memory) return false;
  heap->control = (wh_control *)memory;
  heap->groups = (wh_group *)(memory + groups);
  heap->rooms = (uint64_t *)(memory + rooms);
  heap->pages = (wh_page *)(memory + pages);
  heap->tags = driver->needs_tags ? (uint8_t *)(memory + tags) : nullptr;
  heap->rings = (uint64_t *)(memory + rings);
  heap->shadow = has_shadow ? (uint64_t *)(memory + shadow) : nullptr;
  heap->briefs = has_briefs ? (uint16_t *)(memory + briefs) : nullptr;
  heap->counters = counts ? (wh_counters *)(memory + counters) : nullptr;
  heap->checks = settings->checks ? (wh_checks *)(memory + checks) : nullptr;
  heap->blocks = memory + end + (WH_PAGE - (uintptr_t)(memory + end) % WH_PAGE);
  return true;
}

wh_status wh_arena_create(wh_arena *arena, const wh_driver *driver, size_t size, const wh_settings *settings) {
  if (size > WH_LARGEST_HEAP) return WH_ERROR_NO_MEMORY;
  *arena = (wh_arena){.size = size};
  uint32_t ring_bytes = 0;
  size_t extra = 0;
  if (settings->level == WH_FULL) {
    unsigned rings = 8;
    for (ring_bytes = 1 << 20; rings < WH_RINGS && ring_bytes <= size / 64; ring_bytes *= 4) rings++;
    /* Guards make a block three times its footprint at most. A device that has less gives what it can. */
    extra = 2 * size + (size_t)rings * ring_bytes;
  }
  while (!allocate(arena, driver, size + extra, settings, ring_bytes)) {
    if (extra <= size / 8) return WH_ERROR_NO_MEMORY;
    extra /= 2;
  }
  wh_heap *heap = &arena->heap;
  heap->level = settings->level;
  heap->limit_bytes = (uint64_t)pages_in(size) * WH_PAGE;
  heap->ring_bytes = ring_bytes;
  heap->tracing = settings->tracing;
  heap->injection = settings->injection;
  heap->tallies_findings = settings->tallies;
  heap->profile_mode = settings->profile_mode;
  heap->watches_malloc =
      heap->shadow || heap->profile_mode != WH_NO_PROFILE || settings->tracing || settings->injection.is_on;
  heap->watches_free = settings->level == WH_FULL || settings->tracing;
  if (!wh_arena_empty(arena, driver)) {
    wh_arena_destroy(arena, driver);
    return WH_ERROR_DEVICE;
  }
  /* Below `full`, the bitmaps say which records count, so a reset can leave those. */
  if (settings->level != WH_FULL) arena->metadata_bytes = (size_t)((char *)heap->rings - arena->memory);
  return WH_OK;
}

static bool repeat(const wh_driver *driver, void *to, const void *pattern, size_t size, size_t count) {
  return !count || (driver->copy(to, pattern, size, WH_TO_DEVICE) && wh_repeat_within(driver, to, size, count * size));
}

bool wh_arena_empty(wh_arena *arena, const wh_driver *driver) {
  size_t owned = (size_t)arena->heap.page_count * 3 / 4 / WH_GROUP_PAGES;
  if (owned > MOST_OWNED_GROUPS) owned = MOST_OWNED_GROUPS;
  wh_group group = {.owners = UINT32_MAX};
  wh_page pages[WH_GROUP_PAGES] = {};
  for (int n = 0; n < WH_GROUP_PAGES; n++) pages[n].state = WH_OWNED;
  return driver->clear(arena->memory, arena->metadata_bytes) &&
         repeat(driver, arena->heap.groups, &group, sizeof group, owned) &&
         repeat(driver, arena->heap.pages, pages, sizeof pages, owned);
}

void wh_arena_destroy(wh_arena *arena, const wh_driver *driver) {
  if (arena->memory) driver->release(arena->memory, arena->memory_bytes);
  wh_arena_abandon(arena);
}

void wh_arena_abandon(wh_arena *arena) { *arena = (wh_arena){}; }
