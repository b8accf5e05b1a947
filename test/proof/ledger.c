#include "ledger.h"

#include <inttypes.h>
#include <warpheap/warpheap.h>

#include "failure.h"
#include "journal.h"
#include "machine.h"
#include "safe/log.h"

enum {
  MOST_PAGES = 4096,
  MAP_WORDS_PER_PAGE = WH_PAGE_GRANULES / 64,
  /* A search that runs out of passes has paused after each from the fourth on. */
  PAUSES_BEFORE_GIVING_UP = 7,
};

typedef struct holding {
  char *block;
  uint64_t size, footprint;
} holding;

/* The least that was refused, in granules and in pages. */
typedef struct refusals {
  uint64_t granules, pages;
} refusals;

static holding slots[SLOTS];
static uint64_t live[MOST_PAGES * MAP_WORDS_PER_PAGE];
static uint64_t live_in_launch[MOST_PAGES * MAP_WORDS_PER_PAGE];
static refusals refused, given_up;
static uint64_t allowed_faults, fallible_calls;
uint64_t nulls_returned;

/* ---- The shadow map ---- */

/* Sets or clears the bits of the bytes from `start` to `end` of the heap. Returns whether any was set before. */
static bool paint(uint64_t *map, size_t start, size_t end, bool value) {
  uint64_t before = 0;
  end /= WH_GRANULE;
  for (size_t first = start / WH_GRANULE; first < end; first = (first | 63) + 1) {
    uint64_t *word = &map[first / 64];
    uint64_t bits = UINT64_MAX << first % 64 & (end / 64 == first / 64 ? ~(UINT64_MAX << end % 64) : UINT64_MAX);
    before |= *word & bits;
    set_word(word, value ? *word | bits : *word & ~bits);
  }
  return before != 0;
}

static size_t start_of(holding h) { return (uintptr_t)h.block - (uintptr_t)wh_the_heap.blocks; }

/* Guards shift a block off its pages' start. */
static size_t end_of(holding h) {
  return start_of(h) + (wh_the_heap.level == WH_FULL ? wh_body_bytes(h.size) : h.footprint);
}

static void enter_in_map(holding h, request r) {
  size_t start = start_of(h);
  size_t end = end_of(h);
  if (start >= end || end > wh_the_heap.block_bytes) fail("a block lies outside the heap");
  if (paint(live, start, end, true)) fail("%s overlaps a live one", place_of((uintptr_t)h.block).text);
  /* An aligned block holds its padding, on either side, until its call returns. */
  size_t padding = wh_needs_span(r.size, r.alignment) ? 0 : r.alignment - WH_GRANULE;
  size_t behind = start % WH_PAGE;
  size_t ahead = (WH_PAGE - end % WH_PAGE) % WH_PAGE;
  paint(live_in_launch, start - (padding < behind ? padding : behind), end + (padding < ahead ? padding : ahead), true);
}

/* The longest hole and the longest run of pages that no block has touched since the launch began. */
static refusals room_throughout(void) {
  refusals most = {0, 0};
  uint64_t pages = 0;
  for (size_t page = 0; page < wh_the_heap.page_count; page++) {
    const uint64_t *words = &live_in_launch[page * MAP_WORDS_PER_PAGE];
    uint64_t start = 0;
    for (uint64_t n = 0; n < MAP_WORDS_PER_PAGE; n++) {
      for (uint64_t firsts = words[n] & ~(words[n] << 1); firsts; firsts &= firsts - 1) {
        uint64_t first = (uint64_t)__builtin_ctzll(firsts);
        uint64_t gap = ~words[n] >> first;
        if (n * 64 + first - start > most.granules) most.granules = n * 64 + first - start;
        start = n * 64 + (gap ? first + (uint64_t)__builtin_ctzll(gap) : 64);
      }
    }
    if (WH_PAGE_GRANULES - start > most.granules) most.granules = WH_PAGE_GRANULES - start;
    pages = start ? 0 : pages + 1;
    if (pages > most.pages) most.pages = pages;
  }
  return most;
}

/* ---- Calls ---- */

static void note_null(request r, unsigned pauses) {
  nulls_returned++;
  if (r.is_fallible && wh_the_heap.injection.is_on) return;
  bool is_span = wh_needs_span(r.size, r.alignment);
  refusals *kind = pauses >= PAUSES_BEFORE_GIVING_UP ? &given_up : &refused;
  uint64_t *least = is_span ? &kind->pages : &kind->granules;
  uint64_t need = is_span ? wh_pages_for(wh_body_bytes(r.size)) + wh_pages_for(r.alignment) - 1
                          : (wh_body_bytes(r.size) + r.alignment) / WH_GRANULE - 1;
  if (r.has_room) need = 0;
  if (need < *least && (r.has_room || wh_the_heap.level != WH_FULL)) set_word(least, need);
}

/* A block's first and last whole words hold its address. */
static uint64_t *stamp_of(holding h, unsigned which) { return (uint64_t *)h.block + which * (h.size / 8 - 1); }

void take(unsigned slot, request r) {
  const char *label = r.is_fallible ? FALLIBLE_LABEL : nullptr;
  if (r.is_fallible && wh_the_heap.injection.is_on) set_word(&fallible_calls, fallible_calls + 1);
  take_pause_count();
  char *block =
      r.alignment == WH_GRANULE ? SafeMalloc(r.size, label) : wh_aligned_alloc_at_(r.alignment, r.size, label, "@");
  lane_touch(block, block ? r.size : 0, true);
  unsigned pauses = take_pause_count();
  if (!block) {
    note_null(r, pauses);
    return;
  }
  if ((uintptr_t)block % r.alignment)
    fail("%s is not aligned to %" PRIu32, place_of((uintptr_t)block).text, r.alignment);
  holding h = {block, r.size, wh_footprint(r.size, r.alignment)};
  enter_in_map(h, r);
  for (unsigned which = 0; which < 2 && h.size >= 8; which++) set_word(stamp_of(h, which), (uintptr_t)block);
  set_words(&slots[slot], &h, sizeof h);
}

static void strike_off(unsigned slot) {
  holding h = slots[slot];
  for (unsigned which = 0; which < 2 && h.size >= 8; which++) {
    if (*stamp_of(h, which) != (uintptr_t)h.block) fail("%s was overwritten", place_of((uintptr_t)h.block).text);
  }
  paint(live, start_of(h), end_of(h), false);
  set_word(&slots[slot].footprint, 0);
}

bool is_held(unsigned slot) { return slots[slot].footprint != 0; }

void give(unsigned slot) {
  if (!is_held(slot)) return;
  char *block = slots[slot].block;
  lane_touch(block, slots[slot].size, true);
  strike_off(slot);
  set_words(&slots[slot], &(holding){}, sizeof(holding));
  SafeFree(block, nullptr);
}

void give_in_a_race(unsigned slot) {
  if (is_held(slot)) strike_off(slot);
  set_word(&allowed_faults, allowed_faults | 1U << WH_FAULT_DOUBLE_FREE);
  SafeFree(slots[slot].block, nullptr);
}

/* ---- Audits ---- */

static void expect_equal(const char *what, uint64_t found, uint64_t expected) {
  if (found != expected) fail("%s: %" PRIu64 ", not %" PRIu64, what, found, expected);
}

void open_heap(unsigned pages) {
  expect_equal("resetting", wh_heap_reset(), WH_OK);
  expect_equal("resizing", wh_heap_set_size(pages * (WH_PAGE + sizeof(wh_page) + 2)), WH_OK);
  expect_equal("setting up", wh_heap_prepare(), WH_OK);
  expect_equal("the heap's limit", wh_the_heap.limit_bytes, (uint64_t)pages * WH_PAGE);
  if (wh_the_heap.page_count > MOST_PAGES) fail("the heap is too large for the shadow map");
  memset(slots, 0, sizeof slots);
  fallible_calls = wh_the_heap.checks ? wh_the_heap.checks->calls.value : 0;
  memset(live, 0, wh_the_heap.page_count * sizeof *live * MAP_WORDS_PER_PAGE);
}

void begin_launch(void) {
  memcpy(live_in_launch, live, wh_the_heap.page_count * sizeof *live * MAP_WORDS_PER_PAGE);
  refused = given_up = (refusals){UINT64_MAX, UINT64_MAX};
  allowed_faults = 1U << WH_FAULT_OUT_OF_MEMORY;
}

static uint64_t blocks_in_heap(void) {
  uint64_t blocks = 0;
  for (const wh_page *page = wh_the_heap.pages; page < wh_the_heap.pages + wh_the_heap.page_count; page++) {
    blocks += wh_span_bytes(page->note) != 0;
    for (unsigned n = 0; wh_used(page->state) && n < WH_PAGE_WORDS; n++)
      blocks += (unsigned)__builtin_popcount(wh_starts(page->marks[n]));
  }
  for (uint32_t n = 0; n < wh_ring_slots(wh_the_heap.ring_bytes); n++) blocks -= wh_the_heap.rings[n] != 0;
  return blocks;
}

static void compare_with_heap(void) {
  uint64_t blocks = 0;
  uint64_t committed = 0;
  uint64_t footprints = 0;
  for (const holding *h = slots; h < slots + SLOTS; h++) {
    if (!h->footprint) continue;
    blocks++;
    committed += wh_body_bytes(h->size);
    footprints += h->footprint;
  }
  wh_stats stats;
  expect_equal("taking statistics", wh_heap_stats(&stats), WH_OK);
  expect_equal("live blocks", stats.total.live_blocks, blocks);
  expect_equal("committed bytes", stats.total.committed_bytes, committed);
  expect_equal("blocks outside the quarantine", blocks_in_heap(), blocks);
  if (wh_the_heap.level == WH_FULL) expect_equal("bytes charged", wh_the_heap.checks->charged.value, footprints);
  if (wh_the_heap.checks)
    expect_equal("calls that injection numbered", wh_the_heap.checks->calls.value, fallible_calls);
  for (const wh_books *books = wh_the_heap.control->books; books < wh_the_heap.control->books + WH_BOOKS; books++) {
    if ((int64_t)books->peak_bytes.value < (int64_t)books->live_bytes.value) fail("a peak is below the live bytes");
  }
}

static void expect_no_findings(void) {
  uint64_t faults = wh_the_heap.control->faults_seen.value % (1U << WH_FAULT_KINDS);
  expect_equal("faults besides NULLs", faults | 1U << WH_FAULT_OUT_OF_MEMORY, allowed_faults);
  for (unsigned n = 0; wh_the_heap.checks && n < WH_TALLIES; n++) {
    wh_tally tally = {.key = wh_the_heap.checks->tally_keys[n]};
    if (tally.key && wh_kind_of(&tally) != WH_DOUBLE_FREE)
      expect_equal("a finding's kind", wh_kind_of(&tally), WH_OUT_OF_MEMORY);
  }
}

bool audit_launch(void) {
  if (wh_heap_check() != WH_OK) fail("the heap checker objects");
  compare_with_heap();
  expect_no_findings();
  /* A load that may be stale for any length of time can hide any hole. */
  if (the_model == STALE_LOADS) return false;
  refusals room = room_throughout();
  if (refused.granules <= room.granules || refused.pages <= room.pages)
    fail("a false NULL for %" PRIu64 " %s", refused.pages <= room.pages ? refused.pages : refused.granules,
         refused.pages <= room.pages ? "pages" : "granules");
  return given_up.granules <= room.granules || given_up.pages <= room.pages;
}
