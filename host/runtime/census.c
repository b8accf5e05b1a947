#include "runtime/census.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { WINDOW_BYTES = 1 << 19, SMALL_BYTES = 1 << 17 };

/* A part of device memory, copied as it is needed. */
typedef struct window {
  const wh_view *view;
  const char *start;
  size_t length;
  unsigned char *copy;
  bool failed;
} window;

/* Neighbours of small blocks are wanted next, so those read `ahead`. */
static const void *look(window *w, const void *address, size_t bytes, bool ahead) {
  const char *at = address;
  const wh_arena *arena = w->view->arena;
  if (!w->length || at < w->start || at + bytes > w->start + w->length) {
    size_t left = (size_t)(arena->memory + arena->memory_bytes - at);
    w->start = at;
    w->length = !ahead ? bytes : left < WINDOW_BYTES ? left : WINDOW_BYTES;
    if (!w->failed) w->failed = !w->view->driver->copy(w->copy, at, w->length, WH_TO_HOST);
  }
  return w->copy + (at - w->start);
}

typedef struct walk {
  window shadow;
  wh_block_visitor *visit;
  void *context;
} walk;

/* While kernels run, a block may not have its record yet, so nothing that is read is trusted. */
static void visit_block(walk *w, uint64_t offset, bool is_small) {
  const wh_heap *heap = &w->shadow.view->arena->heap;
  uint64_t words[2];
  memcpy(words, look(&w->shadow, heap->shadow + offset / WH_GRANULE, sizeof words, is_small), sizeof words);
  if (heap->level == WH_FULL) {
    offset += wh_front_from_start(words[0]);
    if (offset >= heap->block_bytes) return;
    memcpy(words, look(&w->shadow, heap->shadow + offset / WH_GRANULE, sizeof words, is_small), sizeof words);
  }
  wh_block block = {heap->blocks + offset, wh_size_of(words[0], words[1]), words[0], words[1]};
  if (wh_state_of(block.record) != WH_NO_RECORD && block.size <= heap->block_bytes - offset)
    w->visit(w->context, &block);
}

static void visit_page(void *context, uint32_t number, const wh_page *page) {
  uint64_t offset = (uint64_t)number * WH_PAGE;
  if (wh_span_bytes(page->note)) visit_block(context, offset, wh_span_bytes(page->note) <= SMALL_BYTES);
  for (wh_block_walk block = {}; wh_next_block(page, &block);)
    visit_block(context, offset + (uint64_t)block.start * WH_GRANULE, true);
}

bool wh_walk_blocks(const wh_view *view, wh_block_visitor *visit, void *context) {
  walk w = {{.view = view, .copy = calloc(1, WINDOW_BYTES)}, visit, context};
  bool walked = w.shadow.copy && wh_view_walk(view, false, visit_page, &w) && !w.shadow.failed;
  free(w.shadow.copy);
  return walked;
}

static wh_tally *tally_like(wh_census *census, const wh_tally *first) {
  for (uint32_t n = 0; n < census->count; n++) {
    if (census->tallies[n].key == first->key) return &census->tallies[n];
  }
  if (census->count == sizeof census->tallies / sizeof *census->tallies) return nullptr;
  wh_tally *tally = &census->tallies[census->count++];
  *tally = *first;
  tally->blocks = tally->bytes = 0;
  return tally;
}

static void add_to(wh_census *census, wh_tally *sum, const wh_tally *part) {
  if (!sum) {
    census->dropped += part->blocks;
    return;
  }
  sum->blocks += part->blocks;
  sum->bytes += part->bytes;
}

void wh_add_to_census(wh_census *census, const wh_tally *tally) { add_to(census, tally_like(census, tally), tally); }

typedef struct count {
  wh_census *census;
  window contents; /* without a copy, damage is not checked */
  wh_tally *by_site[WH_SITES];
} count;

static wh_tally tally_of(wh_kind kind, const wh_block *block, int64_t offset) {
  uint32_t free_site = kind == WH_USE_AFTER_FREE ? wh_free_site_of(block->annex) : 0;
  return (wh_tally){.key = wh_tally_key(kind, block->record, free_site),
                    .blocks = 1,
                    .bytes = block->size,
                    .allocated = wh_who_in(block->record),
                    .earlier_free = free_site,
                    .address = (uintptr_t)block->address,
                    .size = block->size,
                    .offset = offset};
}

static void expect_bytes(count *c, wh_kind kind, const wh_block *block, int64_t from, int64_t end) {
  unsigned char byte = kind == WH_USE_AFTER_FREE ? WH_POISON_BYTE : WH_GUARD_BYTE;
  for (; from < end; from += WINDOW_BYTES) {
    size_t length = end - from < WINDOW_BYTES ? (size_t)(end - from) : WINDOW_BYTES;
    const unsigned char *bytes = look(&c->contents, block->address + from, length, block->size <= SMALL_BYTES);
    if (bytes[0] == byte && memcmp(bytes, bytes + 1, length - 1) == 0) continue;
    while (*bytes++ == byte) from++;
    wh_tally damage = tally_of(kind, block, from);
    wh_add_to_census(c->census, &damage);
    return;
  }
}

static void count_block(void *context, const wh_block *block) {
  count *c = context;
  if (wh_state_of(block->record) == WH_LIVE) {
    wh_tally live = tally_of(WH_LEAK, block, 0);
    wh_tally **sum = &c->by_site[wh_site_of(block->record)];
    if (!*sum) *sum = tally_like(c->census, &live);
    add_to(c->census, *sum, &live);
  }
  if (!c->contents.copy) return;
  int64_t end = (int64_t)wh_body_bytes(block->size) + WH_GRANULE;
  if (wh_is_held(block->record)) {
    expect_bytes(c, WH_UNDERFLOW, block, -WH_GRANULE, 0);
    expect_bytes(c, WH_OVERFLOW, block, (int64_t)block->size, end);
  } else {
    expect_bytes(c, WH_USE_AFTER_FREE, block, -WH_GRANULE, end);
  }
}

bool wh_take_census(wh_census *census, const wh_arena *arena, const wh_driver *driver, bool checks_damage) {
  memset(census, 0, offsetof(wh_census, tallies));
  wh_view view;
  if (!wh_view_open(&view, arena, driver)) return false;
  checks_damage &= arena->heap.level == WH_FULL;
  count c = {.census = census, .contents = {.view = &view, .copy = checks_damage ? calloc(1, WINDOW_BYTES) : nullptr}};
  bool taken = (c.contents.copy || !checks_damage) && wh_view_use(&view, &census->use) &&
               (arena->heap.level == WH_BASIC || wh_walk_blocks(&view, count_block, &c)) && !c.contents.failed;
  free(c.contents.copy);
  wh_view_close(&view);
  if (taken) census->taken_at = time(nullptr);
  return taken;
}
