#include "runtime/recorder.h"

#include <stdlib.h>
#include <string.h>

#include "findings/findings.h"
#include "runtime/clock.h"
#include "runtime/text.h"
#include "runtime/view.h"

/* What one sample works on. */
typedef struct reading {
  wh_recorder *recorder;
  const wh_watch *watch;
  const wh_arena *arena;
  const wh_driver *driver;
  wh_launch_counters launches[WH_SHARD_NUMBER][WH_RECENT_LAUNCH_NUMBER];
  wh_heap_counters heap[WH_SHARD_NUMBER];
} reading;

static uint64_t at_least_zero(uint64_t size) { return (int64_t)size < 0 ? 0 : size; }

static uint64_t larger(uint64_t a, uint64_t b) { return a > b ? a : b; }

typedef struct balance {
  uint64_t live_size, peak_size;
} balance;

/* The shards lie `stride` bytes apart. */
static balance balance_of(const wh_account *first, size_t stride) {
  balance sum = {0, 0};
  for (size_t n = 0; n < WH_SHARD_NUMBER; n++) {
    const wh_account *shard = (const wh_account *)((const char *)first + n * stride);
    sum = (balance){sum.live_size + shard->live, larger(sum.peak_size, shard->peak)};
  }
  return (balance){at_least_zero(sum.live_size), larger(sum.peak_size, at_least_zero(sum.live_size))};
}

/* ---- Sites ---- */

static wh_entry *kernel_entry(wh_profile *profile, const char *name) {
  wh_entry *kernel = wh_entry_for(profile, &(wh_identity){WH_KERNEL, 0, "", "", name}, NULL);
  wh_merge_counter(profile, kernel, WH_REACHED, 1);
  return kernel;
}

/* Site zero stands for all that found the table full. The frees that count are those that marked themselves. */
static bool is_profiled(const wh_log *log, uint32_t site) {
  uint64_t key = __atomic_load_n(&log->sites[site].key, __ATOMIC_ACQUIRE);
  return key && wh_variant_of((uint32_t)key) != WH_ANY_FREE;
}

static bool is_free(const wh_log *log, uint32_t site) {
  return wh_variant_of((uint32_t)log->sites[site].key) == WH_MARKED_FREE;
}

/* Marks a site as reached, with its kernel. */
static wh_entry *site_entry(wh_profile *profile, const wh_journal *journal, uint32_t site, wh_entry **kernel) {
  wh_origin origin;
  wh_describe_site(journal, &journal->log, site ? site : WH_SITES, &origin);
  bool frees = is_free(&journal->log, site);
  wh_identity identity = {frees ? WH_FREE_SITE : WH_ALLOCATION_SITE, origin.line, origin.file, origin.label,
                          *origin.file ? "" : origin.kernel};
  wh_entry *entry = wh_entry_for(profile, &identity, NULL);
  wh_merge_counter(profile, entry, WH_REACHED, 1);
  if (kernel) *kernel = kernel_entry(profile, origin.kernel);
  return entry;
}

static void add_counters(wh_profile *profile, wh_entry *entry, const wh_site_counters *counters) {
  wh_merge_counter(profile, entry, WH_ALLOCATED_SIZE, counters->size);
  wh_merge_counter(profile, entry, WH_FAILURE_NUMBER, counters->failure_number);
  for (unsigned bin = 0; bin < WH_BIN_NUMBER; bin++) {
    wh_merge_counter(profile, entry, WH_ALLOCATION_NUMBER, counters->bins[bin]);
    wh_merge_counter(profile, entry, WH_FIRST_BIN + bin, counters->bins[bin]);
  }
}

static bool copy_out(const reading *r, void *to, const void *from, size_t size) {
  return r->driver->copy(to, from, size, WH_TO_HOST);
}

static bool has_counters(const wh_log *log, uint32_t site) {
  return !site || (is_profiled(log, site) && !is_free(log, site));
}

static bool read_site(const reading *r, wh_profile *profile, uint32_t site, bool seen_accounts[WH_SITES]) {
  static const wh_site_counters unused[WH_SHARD_NUMBER];
  const wh_counters *counters = r->arena->heap.counters;
  const wh_journal *journal = r->watch->journal;
  wh_site_counters shards[WH_SHARD_NUMBER];
  if (!copy_out(r, shards, counters->sites[site], sizeof shards)) return false;
  if (!site && memcmp(shards, unused, sizeof shards) == 0) return true;
  wh_entry *kernel = NULL;
  wh_entry *entry = site_entry(profile, journal, site, &kernel);
  for (int n = 0; n < WH_SHARD_NUMBER; n++)
    add_counters(profile, entry, &shards[n]), add_counters(profile, kernel, &shards[n]);
  uint32_t number = wh_account_of((uint32_t)journal->log.sites[site].key);
  wh_account account[WH_SHARD_NUMBER];
  if (seen_accounts[number]) return true;
  seen_accounts[number] = true;
  if (!copy_out(r, account, counters->accounts[number], sizeof account)) return false;
  for (int n = 0; n < WH_SHARD_NUMBER; n++) wh_merge_counter(profile, entry, WH_FREE_NUMBER, account[n].free_number);
  wh_merge_counter(profile, entry, WH_LIVE_SIZE, balance_of(account, sizeof *account).live_size);
  wh_merge_counter(profile, entry, WH_PEAK_SIZE, balance_of(account, sizeof *account).peak_size);
  return true;
}

static bool take_snapshot(const reading *r) {
  wh_profile *profile = wh_new_profile(WH_COUNTS);
  bool seen_accounts[WH_SITES] = {false};
  for (uint32_t site = 0; site < WH_SITES; site++) {
    if (!has_counters(&r->watch->journal->log, site) || read_site(r, profile, site, seen_accounts)) continue;
    wh_free_profile(profile);
    return false;
  }
  for (const wh_heap_counters *heap = r->heap; heap < r->heap + WH_SHARD_NUMBER; heap++) {
    wh_merge_total(profile, WH_LARGE_NUMBER, heap->large_number);
    wh_merge_total(profile, WH_LARGE_SIZE, heap->large_size);
    wh_merge_total(profile, WH_LARGE_SLACK_SIZE, heap->large_slack_size);
    wh_merge_total(profile, WH_CHAIN_DEPTH, heap->chain_depth);
  }
  wh_free_profile(r->recorder->latest);
  r->recorder->latest = profile;
  return true;
}

/* ---- The timeline ---- */

typedef struct launch {
  uint32_t number, tag;
  uint64_t growth, peak; /* of the live bytes. The first is signed */
} launch;

static int by_number(const void *a, const void *b) {
  int32_t order = (int32_t)(((const launch *)a)->number - ((const launch *)b)->number);
  return (order > 0) - (order < 0);
}

/* The launches that called the heap, in order. */
static size_t read_ring(const reading *r, launch *launches) {
  size_t number = 0;
  for (int slot = 0; slot < WH_RECENT_LAUNCH_NUMBER; slot++) {
    launch sum = {0};
    bool is_used = false;
    for (int n = 0; n < WH_SHARD_NUMBER; n++) {
      const wh_launch_counters *shard = &r->launches[n][slot];
      if (!(shard->growth | shard->peak | shard->stamp)) continue;
      sum = (launch){(uint32_t)(shard->stamp >> 32), (uint32_t)shard->stamp, sum.growth + shard->growth,
                     larger(sum.peak, shard->peak)};
      is_used = true;
    }
    if (is_used) launches[number++] = sum;
  }
  qsort(launches, number, sizeof *launches, by_number);
  return number;
}

static wh_entry *kernel_tagged(const reading *r, uint32_t tag) {
  const wh_journal *journal = r->watch->journal;
  for (uint32_t n = 0; n < journal->kernel_count; n++) {
    if (journal->kernels[n].tag != tag) continue;
    char name[sizeof((wh_origin *)0)->kernel] = "";
    if (r->recorder->kernels[n]) return r->recorder->kernels[n];
    wh_name_kernel(journal, tag, name, sizeof name);
    return r->recorder->kernels[n] = kernel_entry(r->recorder->run, name);
  }
  return NULL;
}

static void add_point(const reading *r, launch change) {
  wh_recorder *recorder = r->recorder;
  uint64_t before = recorder->live_size;
  uint64_t live = at_least_zero(before + change.growth);
  uint64_t most = recorder->run->totals[WH_HEAP_PEAK_SIZE];
  recorder->live_size = live < most ? live : most;
  wh_merge_point(recorder->run, recorder->run->totals[WH_LAUNCH_NUMBER],
                 (wh_point){recorder->live_size, larger(change.peak, larger(before, recorder->live_size)), -1,
                            kernel_tagged(r, change.tag)});
}

/* A launch that called the heap is in the ring under its tag. One that no wrapper saw is only there. */
static void add_points(const reading *r, uint64_t live_size) {
  wh_recorder *recorder = r->recorder;
  launch launches[WH_RECENT_LAUNCH_NUMBER];
  size_t number = read_ring(r, launches);
  if (recorder->is_blurred) {
    launch all = {.tag = recorder->launch_number == 1 ? *recorder->tags : WH_NO_TAG};
    for (size_t n = 0; n < number; n++) all.peak = larger(all.peak, launches[n].peak);
    for (uint64_t n = 0; n < recorder->launch_number; n++) {
      all.growth = live_size - recorder->live_size;
      add_point(r, all);
    }
  } else {
    size_t next = 0;
    for (uint64_t n = 0; n < recorder->launch_number; n++) {
      while (next < number && !kernel_tagged(r, launches[next].tag)) add_point(r, launches[next++]);
      bool called = next < number && launches[next].tag == recorder->tags[n];
      add_point(r, called ? launches[next++] : (launch){.tag = recorder->tags[n]});
    }
    while (next < number) add_point(r, launches[next++]);
  }
  recorder->live_size = live_size;
  recorder->launch_number = 0;
  recorder->is_blurred = false;
}

/* ---- Pages ---- */

typedef struct mapping {
  uint32_t cell_page_number;
  uint64_t small_sizes[WH_MOST_CELLS], large_sizes[WH_MOST_CELLS];
} mapping;

static void map_page(void *context, uint32_t number, const wh_page *page) {
  mapping *m = context;
  uint64_t cell_size = (uint64_t)m->cell_page_number * WH_PAGE;
  uint64_t at = (uint64_t)number * WH_PAGE;
  if (wh_used(page->state) <= WH_PAGE_GRANULES)
    m->small_sizes[at / cell_size] += (uint64_t)wh_used(page->state) * WH_GRANULE;
  for (uint64_t end = at + wh_span_bytes(page->note), step = 0; at < end && at / cell_size < WH_MOST_CELLS;
       at += step) {
    step = cell_size - at % cell_size < end - at ? cell_size - at % cell_size : end - at;
    m->large_sizes[at / cell_size] += step;
  }
}

/* Rounds up, so that no block vanishes. */
static uint8_t share_of(uint64_t size, uint64_t whole) {
  return size < whole ? (uint8_t)((size * WH_FULL_CELL + whole - 1) / whole) : WH_FULL_CELL;
}

static bool map_pages(const wh_view *view, wh_map *map, uint64_t live_size) {
  uint32_t page_number = view->arena->heap.page_count;
  mapping *m = wh_or_abort(calloc(1, sizeof *m));
  m->cell_page_number = page_number / WH_MOST_CELLS + (page_number % WH_MOST_CELLS || !page_number);
  bool walked = wh_view_walk(view, false, map_page, m);
  if (walked)
    *map =
        (wh_map){live_size, (page_number + m->cell_page_number - 1) / m->cell_page_number, m->cell_page_number, {{0}}};
  uint64_t whole = (uint64_t)m->cell_page_number * WH_PAGE;
  for (uint32_t n = 0; walked && n < map->cell_number; n++)
    map->cells[n] = (struct wh_cell){share_of(m->small_sizes[n], whole), share_of(m->large_sizes[n], whole)};
  free(m);
  return walked;
}

static bool measure_pages(const reading *r) {
  wh_recorder *recorder = r->recorder;
  wh_profile *run = recorder->run;
  wh_view view;
  wh_use use;
  if (!wh_view_open(&view, r->arena, r->driver)) return false;
  bool is_fullest = recorder->live_size > run->map.live_size || !run->map.cell_number;
  bool measured = wh_view_use(&view, &use) && (!is_fullest || map_pages(&view, &run->map, recorder->live_size));
  wh_view_close(&view);
  if (!measured) return false;
  if (run->totals[WH_LAUNCH_NUMBER])
    wh_merge_point(run, run->totals[WH_LAUNCH_NUMBER] - 1,
                   (wh_point){.fragmented_size = (int64_t)use.fragmented_bytes});
  return true;
}

/* ---- The recorder ---- */

void wh_record_launch(wh_recorder *recorder, uint32_t tag) {
  recorder->is_behind = true;
  if (recorder->run->mode != WH_COUNTS) return;
  if (recorder->launch_number < WH_RECENT_LAUNCH_NUMBER) recorder->tags[recorder->launch_number] = tag;
  recorder->is_blurred |= ++recorder->launch_number > WH_RECENT_LAUNCH_NUMBER || tag == WH_NO_TAG;
}

bool wh_wants_sample(const wh_recorder *recorder) { return recorder->launch_number >= WH_RECENT_LAUNCH_NUMBER / 2; }

bool wh_wants_snapshot(const wh_recorder *recorder, const wh_watch *watch) {
  return recorder->is_behind && wh_is_affordable(watch, recorder->snapshot_time);
}

static bool sample(reading *r, bool is_whole) {
  static const wh_launch_counters zeros[WH_SHARD_NUMBER][WH_RECENT_LAUNCH_NUMBER];
  wh_counters *counters = r->arena->heap.counters;
  uint64_t refused_size = 0;
  if (!copy_out(r, r->launches, counters->launches, sizeof zeros) ||
      !copy_out(r, r->heap, counters->heap, sizeof r->heap) ||
      !copy_out(r, &refused_size, &r->arena->heap.control->refused_bytes, sizeof refused_size) ||
      !r->driver->copy(counters->launches, zeros, sizeof zeros, WH_TO_DEVICE))
    return false;
  /* Only what is new, since a long run may be refused the same memory again and again. */
  wh_merge_total(r->recorder->run, WH_REFUSED_SIZE, refused_size - r->recorder->refused_size);
  r->recorder->refused_size = refused_size;
  balance heap = balance_of(&r->heap->size, sizeof *r->heap);
  wh_merge_total(r->recorder->run, WH_HEAP_PEAK_SIZE, heap.peak_size);
  wh_merge_total(r->recorder->run, WH_ROOM_SIZE, balance_of(&r->heap->room, sizeof *r->heap).peak_size);
  add_points(r, heap.live_size);
  return !is_whole || (measure_pages(r) && take_snapshot(r));
}

bool wh_sample_heap(wh_recorder *recorder, const wh_watch *watch, const wh_arena *arena, const wh_driver *driver,
                    bool is_whole) {
  int64_t start = wh_nanoseconds();
  reading *r = wh_or_abort(malloc(sizeof *r));
  r->recorder = recorder, r->watch = watch, r->arena = arena, r->driver = driver;
  bool sampled = !arena->heap.counters || sample(r, is_whole);
  free(r);
  if (is_whole) recorder->snapshot_time += wh_nanoseconds() - start;
  if (is_whole && sampled) recorder->is_behind = false;
  return sampled;
}

static bool reset_account(const wh_driver *driver, wh_account *on_device) {
  wh_account shards[WH_SHARD_NUMBER];
  if (!driver->copy(shards, on_device, sizeof shards, WH_TO_HOST)) return false;
  if (!balance_of(shards, sizeof *shards).live_size) return true;
  for (size_t n = 0; n < WH_SHARD_NUMBER; n++) shards[n].live = 0;
  return driver->copy(on_device, shards, sizeof shards, WH_TO_DEVICE);
}

bool wh_record_reset(wh_recorder *recorder, const wh_watch *watch, const wh_arena *arena, const wh_driver *driver) {
  wh_counters *counters = arena->heap.counters;
  const wh_log *log = &watch->journal->log;
  if (!counters) return true;
  recorder->live_size = recorder->refused_size = 0;
  wh_heap_counters heap[WH_SHARD_NUMBER];
  if (!driver->copy(heap, counters->heap, sizeof heap, WH_TO_HOST)) return false;
  if (!balance_of(&heap->room, sizeof *heap).live_size) return true;
  for (size_t n = 0; n < WH_SHARD_NUMBER; n++) heap[n].size.live = heap[n].room.live = 0;
  bool done = driver->copy(counters->heap, heap, sizeof heap, WH_TO_DEVICE);
  for (uint32_t site = 0; done && site < WH_SITES; site++)
    done = !has_counters(log, site) ||
           reset_account(driver, counters->accounts[wh_account_of((uint32_t)log->sites[site].key)]);
  return done;
}

void wh_record_new_heap(wh_recorder *recorder) {
  if (recorder->latest) wh_merge_profile(recorder->run, recorder->latest);
  wh_free_profile(recorder->latest);
  recorder->latest = NULL;
  recorder->live_size = recorder->refused_size = 0;
  if (recorder->is_behind) recorder->run->totals[WH_UNFINISHED_NUMBER] = 1;
  recorder->is_behind = false;
}

wh_recorder *wh_new_recorder(wh_profile_mode mode) {
  if (mode == WH_NO_PROFILE) return NULL;
  wh_recorder *recorder = wh_or_abort(calloc(1, sizeof *recorder));
  recorder->run = wh_new_profile(mode);
  return recorder;
}

void wh_free_recorder(wh_recorder *recorder) {
  if (!recorder) return;
  wh_free_profile(recorder->run);
  wh_free_profile(recorder->latest);
  free(recorder);
}

bool wh_add_recorded(wh_profile *profile, const wh_recorder *recorder, const wh_watch *watch) {
  const wh_journal *journal = watch->journal;
  if (!wh_merge_profile(profile, recorder->run) || (recorder->latest && !wh_merge_profile(profile, recorder->latest)))
    return false;
  wh_merge_total(profile, WH_HEAP_SIZE, journal->heap_bytes);
  wh_merge_total(profile, WH_UNFINISHED_NUMBER, recorder->is_behind);
  bool is_applied[WH_SITES] = {false};
  for (uint32_t site = 1; site < WH_SITES; site++) {
    if (!is_profiled(&journal->log, site)) continue;
    wh_entry *entry = site_entry(profile, journal, site, NULL);
    uint32_t freed = journal->level == WH_BASIC ? wh_account_of((uint32_t)journal->log.sites[site].key) : site;
    if (!freed || is_applied[freed]) continue;
    is_applied[freed] = true;
    wh_merge_counter(profile, entry, WH_FREE_NUMBER, journal->log.freed_at_end[freed].blocks);
    uint64_t live = wh_counter_of(profile, entry, WH_LIVE_SIZE);
    wh_set_counter(profile, entry, WH_LIVE_SIZE, at_least_zero(live - journal->log.freed_at_end[freed].bytes));
  }
  return true;
}
