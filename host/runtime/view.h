/* A copy of a heap's metadata on the host. Pages come in batches, so that it stays small for any heap. */
#ifndef WH_RUNTIME_VIEW_H
#define WH_RUNTIME_VIEW_H

#include "runtime/arena.h"

typedef struct wh_view {
  const wh_arena *arena;
  const wh_driver *driver;
  const wh_control *control;
  const wh_group *groups;
  const uint64_t *rooms;
  void *copy;
} wh_view;

/* All between the driver's begin and end. */
bool wh_view_open(wh_view *view, const wh_arena *arena, const wh_driver *driver);
void wh_view_close(wh_view *view);

/* Visits pages in order. Without `all`, it skips groups that nobody owns, where there can be no block. */
typedef void wh_page_visitor(void *context, uint32_t number, const wh_page *page);
bool wh_view_walk(const wh_view *view, bool all, wh_page_visitor *visit, void *context);

static inline bool wh_view_in_span(const wh_view *view, uint32_t page) {
  return wh_span_pages(view->groups[page / WH_GROUP_PAGES].owners) >> page % WH_GROUP_PAGES & 1;
}

static inline bool wh_view_has_tenant(const wh_view *view, uint32_t page) {
  return view->groups[page / WH_GROUP_PAGES].owners >> page % WH_GROUP_PAGES & 1;
}

/* The live small blocks of a page, in address order. Start from zeros. */
typedef struct wh_block_walk {
  uint32_t start, granules;
  uint32_t next_word, starts_left;
} wh_block_walk;
bool wh_next_block(const wh_page *page, wh_block_walk *walk);

/* From the bitmaps, with the running totals added if the heap keeps them. */
bool wh_view_stats(const wh_view *view, wh_stats *stats);

struct wh_use;
bool wh_view_use(const wh_view *view, struct wh_use *use);

/* Prints the first contradiction that it finds. */
wh_status wh_view_check(const wh_view *view);

#endif
