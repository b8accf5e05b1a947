#include "runtime/view.h"

#include <stdlib.h>

enum { BATCH_GROUPS = 256 };

bool wh_view_open(wh_view *view, const wh_arena *arena, const wh_driver *driver) {
  size_t bytes = (size_t)((char *)arena->heap.pages - arena->memory);
  char *copy = malloc(bytes);
  if (!copy || !driver->copy(copy, arena->memory, bytes, WH_TO_HOST)) {
    free(copy);
    return false;
  }
  *view = (wh_view){
      .arena = arena,
      .driver = driver,
      .control = (wh_control *)copy,
      .groups = (wh_group *)(copy + ((char *)arena->heap.groups - arena->memory)),
      .rooms = (uint64_t *)(copy + ((char *)arena->heap.rooms - arena->memory)),
      .copy = copy,
  };
  return true;
}

void wh_view_close(wh_view *view) { free(view->copy); }

bool wh_view_walk(const wh_view *view, bool all, wh_page_visitor *visit, void *context) {
  const wh_heap *heap = &view->arena->heap;
  uint32_t groups = heap->room_level_start[1];
  wh_page *batch = malloc((size_t)BATCH_GROUPS * WH_GROUP_PAGES * sizeof *batch);
  bool copied = batch != nullptr;
  for (uint32_t group = 0; copied && group < groups;) {
    if (!all && !view->groups[group].owners) {
      group++;
      continue;
    }
    uint32_t end = groups - group < BATCH_GROUPS ? groups : group + BATCH_GROUPS;
    while (!all && !view->groups[end - 1].owners) end--;
    uint32_t first = group * WH_GROUP_PAGES;
    uint32_t count = (end == groups ? heap->page_count : end * WH_GROUP_PAGES) - first;
    copied = view->driver->copy(batch, heap->pages + first, count * sizeof *batch, WH_TO_HOST);
    for (uint32_t n = 0; copied && n < count; n++) visit(context, first + n, &batch[n]);
    group = end;
  }
  free(batch);
  return copied;
}

bool wh_next_block(const wh_page *page, wh_block_walk *walk) {
  while (!walk->starts_left) {
    if (walk->next_word == WH_PAGE_WORDS) return false;
    walk->starts_left = wh_starts(page->marks[walk->next_word++]);
  }
  uint64_t marks = page->marks[walk->next_word - 1];
  uint32_t index = (uint32_t)__builtin_ctz(walk->starts_left);
  uint32_t covered = wh_covered(marks, 1U << index);
  walk->starts_left &= walk->starts_left - 1;
  walk->start = (walk->next_word - 1) * WH_WORD_GRANULES + index;
  walk->granules = (uint32_t)__builtin_popcount(covered) + wh_beyond(marks, covered);
  return true;
}
