/* Statistics from a view, and their table. */
#include <inttypes.h>
#include <stdlib.h>

#include "runtime/census.h"
#include "runtime/text.h"

static_assert(WH_SIZE_CLASSES - WH_SMALL_CLASSES == 0, "the public classes are the device's");

static int class_of(uint64_t granules) { return granules > 1 ? 64 - __builtin_clzll(granules - 1) : 0; }

static void add_small_blocks(wh_stats *stats, const wh_page *page) {
  uint64_t granules[WH_SIZE_CLASSES] = {};
  uint64_t used = 0;
  for (wh_block_walk walk = {}; wh_next_block(page, &walk);) {
    int size_class = class_of(walk.granules);
    if (size_class >= WH_SIZE_CLASSES) continue; /* only in a corrupt heap */
    stats->classes[size_class].live_blocks++;
    granules[size_class] += walk.granules;
    used += walk.granules;
  }
  if (!used && page->state & WH_OWNED && wh_top(page->state)) stats->small.cached_bytes += WH_PAGE;
  /* Shares are differences of a running total, so that they add up to the page exactly. */
  uint64_t through = 0;
  for (int n = 0; used && n < WH_SIZE_CLASSES; n++) {
    if (!granules[n]) continue;
    uint64_t share = (through + granules[n]) * WH_PAGE / used - through * WH_PAGE / used;
    through += granules[n];
    stats->classes[n].live_bytes += granules[n] * WH_GRANULE;
    stats->classes[n].committed_bytes += granules[n] * WH_GRANULE;
    stats->classes[n].fragmented_bytes += share - granules[n] * WH_GRANULE;
  }
}

static void add_large_block(wh_stats *stats, uint64_t bytes) {
  stats->large.live_blocks++;
  stats->large.live_bytes += bytes;
  stats->large.committed_bytes += wh_whole_granules(bytes);
  stats->large.fragmented_bytes += wh_span_slack(bytes);
}

static void add_page(void *context, uint32_t, const wh_page *page) {
  if (wh_span_bytes(page->note)) {
    add_large_block(context, wh_span_bytes(page->note));
  } else {
    add_small_blocks(context, page);
  }
}

/* At `full` the bitmaps count guards and the quarantine too. This is what the block would be without them; one in
 * quarantine counts as cached. */
static void add_guarded_block(void *context, const wh_block *block) {
  wh_stats *stats = context;
  uint64_t front = wh_front_of(block->record, block->annex);
  if (!wh_is_held(block->record)) {
    (wh_needs_span(block->size, front) ? &stats->large : &stats->small)->cached_bytes +=
        wh_footprint(block->size, front);
    return;
  }
  if (wh_needs_span(block->size, front)) {
    add_large_block(stats, block->size ? block->size : 1);
    return;
  }
  wh_usage *usage = &stats->classes[class_of(wh_body_bytes(block->size) / WH_GRANULE)];
  usage->live_blocks++;
  usage->live_bytes += wh_body_bytes(block->size);
  usage->committed_bytes += wh_body_bytes(block->size);
}

/* The free pages that the span cache remembers. Entries may overlap, or have been taken since. */
static bool add_cached_spans(const wh_view *view, wh_usage *large) {
  uint32_t *counted = calloc(view->arena->heap.room_level_start[1] + 1, sizeof *counted);
  if (!counted) return false;
  for (int slot = 0; slot < WH_MAX_COLUMNS * WH_SPAN_CACHE_BINS; slot++) {
    uint64_t entry = view->control->span_cache[slot / WH_SPAN_CACHE_BINS][slot % WH_SPAN_CACHE_BINS];
    uint32_t first = (uint32_t)(entry >> 32);
    for (uint32_t page = first; page < first + (uint32_t)entry && page < view->arena->heap.page_count; page++) {
      uint32_t bit = 1U << page % WH_GROUP_PAGES;
      if (wh_view_in_span(view, page) || wh_view_has_tenant(view, page)) continue;
      if (!(counted[page / WH_GROUP_PAGES] & bit)) large->cached_bytes += WH_PAGE;
      counted[page / WH_GROUP_PAGES] |= bit;
    }
  }
  free(counted);
  return true;
}

static void add_usage(wh_usage *sum, const wh_usage *part) {
  sum->committed_bytes += part->committed_bytes;
  sum->fragmented_bytes += part->fragmented_bytes;
  sum->cached_bytes += part->cached_bytes;
  sum->live_bytes += part->live_bytes;
  sum->live_blocks += part->live_blocks;
  sum->allocations += part->allocations;
  sum->frees += part->frees;
}

/* The quarantine lies on top of the user's limit. */
static void fit_cached(wh_usage *usage, uint64_t *room) {
  if (usage->cached_bytes > *room) usage->cached_bytes = *room;
  *room -= usage->cached_bytes;
}

static void finish_usage(wh_usage *usage, const wh_books *books) {
  usage->mapped_bytes = usage->committed_bytes + usage->fragmented_bytes + usage->cached_bytes;
  usage->allocations += books->allocations.value;
  usage->frees += books->frees.value;
  usage->peak_bytes = books->peak_bytes.value > usage->live_bytes ? books->peak_bytes.value : usage->live_bytes;
}

bool wh_view_stats(const wh_view *view, wh_stats *stats) {
  const wh_heap *heap = &view->arena->heap;
  const wh_books *books = view->control->books;
  *stats =
      (wh_stats){.heap_bytes = view->arena->size, .capacity_bytes = heap->limit_bytes, .counted = heap->counting != 0};
  bool walked = heap->level == WH_FULL
                    ? wh_walk_blocks(view, add_guarded_block, stats)
                    : wh_view_walk(view, false, add_page, stats) && add_cached_spans(view, &stats->large);
  if (!walked) return false;
  for (int n = 0; n < WH_SIZE_CLASSES; n++) {
    finish_usage(&stats->classes[n], &books[n]);
    add_usage(&stats->small, &stats->classes[n]);
  }
  uint64_t held = stats->small.committed_bytes + stats->large.committed_bytes + stats->large.fragmented_bytes;
  uint64_t room = held < heap->limit_bytes ? heap->limit_bytes - held : 0;
  fit_cached(&stats->small, &room);
  fit_cached(&stats->large, &room);
  finish_usage(&stats->small, &books[WH_BOOKS_SMALL]);
  finish_usage(&stats->large, &books[WH_BOOKS_LARGE]);
  add_usage(&stats->total, &stats->small);
  add_usage(&stats->total, &stats->large);
  finish_usage(&stats->total, &books[WH_BOOKS_TOTAL]);
  return true;
}

bool wh_view_use(const wh_view *view, wh_use *use) {
  wh_stats stats;
  if (!wh_view_stats(view, &stats)) return false;
  /* Without running totals, the pages that were ever in use are what is known of the peak. */
  *use = (wh_use){.heap_bytes = stats.heap_bytes,
                  .live_bytes = stats.total.live_bytes,
                  .cached_bytes = stats.total.cached_bytes,
                  .fragmented_bytes = stats.total.fragmented_bytes,
                  .peak_bytes = stats.counted ? stats.total.peak_bytes : stats.total.mapped_bytes,
                  .refused_bytes = view->control->refused_bytes.value};
  return true;
}

static void print_usage(FILE *stream, const char *name, const wh_usage *usage) {
  const uint64_t bytes[] = {usage->live_bytes,       usage->peak_bytes,   usage->committed_bytes,
                            usage->fragmented_bytes, usage->cached_bytes, usage->mapped_bytes};
  fprintf(stream, "%-12s %11" PRIu64 " %11" PRIu64 " %9" PRIu64, name, usage->allocations, usage->frees,
          usage->live_blocks);
  for (size_t n = 0; n < sizeof bytes / sizeof *bytes; n++) fprintf(stream, " %10s", wh_bytes_text(bytes[n]).text);
  fputc('\n', stream);
}

__attribute__((visibility("default"))) void wh_print_stats(const wh_stats *stats, FILE *stream) {
  fprintf(stream, "heap of %s, %s of it for blocks\n", wh_bytes_text(stats->heap_bytes).text,
          wh_bytes_text(stats->capacity_bytes).text);
  fprintf(stream, "%-12s %11s %11s %9s %10s %10s %10s %10s %10s %10s\n", "size", "allocations", "frees", "blocks",
          "live", "peak", "committed", "fragmented", "cached", "mapped");
  for (int n = 0; n < WH_SIZE_CLASSES; n++) {
    char name[48];
    snprintf(name, sizeof name, "to %s", wh_bytes_text((uint64_t)WH_GRANULE << n).text);
    if (stats->classes[n].peak_bytes) print_usage(stream, name, &stats->classes[n]);
  }
  print_usage(stream, "all small", &stats->small);
  print_usage(stream, "large", &stats->large);
  print_usage(stream, "total", &stats->total);
}
