/* A heap profile in memory, and its file: docs/profile-format.md specifies that. The runtime and the command share
 * this. A size is bytes, and a number is entries. Running out of host memory ends the process. */
#ifndef WH_PROFILE_PROFILE_H
#define WH_PROFILE_PROFILE_H

#include <stdio.h>

#include "safe/profile.h"

extern const char *const wh_mode_names[WH_PROFILE_MODES];

/* ---- Entries ---- */

typedef enum wh_entry_kind { WH_ALLOCATION_SITE, WH_FREE_SITE, WH_KERNEL, WH_ENTRY_KIND_NUMBER } wh_entry_kind;

/* The mode `coverage` has only the first. */
typedef unsigned wh_counter;
enum {
  WH_REACHED,
  WH_PEAK_SIZE,
  WH_ALLOCATION_NUMBER,
  WH_FREE_NUMBER,
  WH_ALLOCATED_SIZE,
  WH_LIVE_SIZE,
  WH_FAILURE_NUMBER,
  WH_FIRST_BIN,
  WH_COUNTER_NUMBER = WH_FIRST_BIN + WH_BIN_NUMBER,
};

static inline size_t wh_counter_size(wh_profile_mode mode) { return mode == WH_COUNTS ? sizeof(uint64_t) : 1; }
static inline size_t wh_counter_number(wh_profile_mode mode) { return mode == WH_COUNTS ? WH_COUNTER_NUMBER : 1; }
static inline size_t wh_counters_size(wh_profile_mode mode) { return wh_counter_size(mode) * wh_counter_number(mode); }

/* The largest size in a bin of the histogram, or zero for the last, which has no limit. */
static inline uint64_t wh_bin_limit(unsigned bin) { return bin + 1 < WH_BIN_NUMBER ? (uint64_t)WH_GRANULE << bin : 0; }

/* Text that is not known is empty; the rest is the program's, and may hold any byte. `function` tells two apart only
 * if they have no file, and is then a kernel. */
typedef struct wh_identity {
  uint32_t kind, line;
  const char *file, *label, *function;
} wh_identity;

enum { WH_LONGEST_TEXT = 1023, WH_MOST_ENTRIES = 1 << 19 };

typedef struct wh_entry {
  wh_identity is;
  struct wh_entry *followed_by; /* when it was last merged */
  size_t index;                 /* in the last sorted list */
  unsigned char counters[];
} wh_entry;

/* ---- The whole run ---- */

typedef enum wh_total {
  /* These add. */
  WH_RUN_NUMBER,
  WH_UNFINISHED_NUMBER,
  WH_LARGE_NUMBER,
  WH_LARGE_SIZE,
  WH_LARGE_SLACK_SIZE,
  /* These take the maximum. */
  WH_HEAP_SIZE,
  WH_HEAP_PEAK_SIZE,
  WH_ROOM_SIZE,
  WH_REFUSED_SIZE,
  WH_CHAIN_DEPTH,
  WH_LAUNCH_NUMBER,
  WH_TOTAL_NUMBER,
} wh_total;

enum { WH_MOST_POINTS = 1024, WH_MOST_CELLS = 2048, WH_FULL_CELL = 255 };

/* The most that each figure was in some consecutive launches, and the kernel with that peak. */
typedef struct wh_point {
  uint64_t live_size, peak_size;
  int64_t fragmented_size; /* -1 if it was not measured */
  wh_entry *kernel;        /* or NULL */
} wh_point;

/* The heap's pages when most was seen live. A cell has the share of its pages that small and large blocks fill. */
typedef struct wh_map {
  uint64_t live_size;
  uint32_t cell_number, cell_page_number;
  struct wh_cell {
    uint8_t small, large;
  } cells[WH_MOST_CELLS];
} wh_map;

typedef struct wh_profile {
  wh_profile_mode mode; /* WH_NO_PROFILE until something is merged in */
  uint64_t totals[WH_TOTAL_NUMBER];
  void *entries;
  size_t entry_number;
  wh_point points[WH_MOST_POINTS];
  wh_map map;
} wh_profile;

/* ---- profile.c ---- */

wh_profile *wh_new_profile(wh_profile_mode mode);
void wh_free_profile(wh_profile *profile);

int wh_compare_identities(const wh_identity *a, const wh_identity *b);
bool wh_share_a_line(const wh_identity *a, const wh_identity *b);
wh_entry *wh_find_entry(const wh_profile *profile, const wh_identity *identity);

/* Finds or adds one. `guess` is tried first, and may be NULL. */
wh_entry *wh_entry_for(wh_profile *profile, const wh_identity *identity, wh_entry *guess);

/* By kind, file, line and label, with NULL after the last. The caller frees the list. */
wh_entry **wh_sorted_entries(const wh_profile *profile);

/* Zero for a counter that the mode lacks. */
uint64_t wh_counter_of(const wh_profile *profile, const wh_entry *entry, wh_counter counter);
void wh_set_counter(const wh_profile *profile, wh_entry *entry, wh_counter counter, uint64_t value);

/* Each of these merges by the figure's own rule. Sums stop at the largest value. */
void wh_merge_counter(const wh_profile *profile, wh_entry *entry, wh_counter counter, uint64_t value);
void wh_merge_counters(const wh_profile *profile, wh_entry *entry, const unsigned char *counters);
void wh_merge_total(wh_profile *profile, wh_total total, uint64_t value);
void wh_merge_map(wh_profile *profile, const wh_map *map);

static inline uint64_t wh_capped_sum(uint64_t a, uint64_t b) { return a + b < a ? UINT64_MAX : a + b; }

/* ---- timeline.c ---- */

/* A point stands for 1 << shift launches, as few as fit. */
unsigned wh_point_shift(uint64_t launch_number);
size_t wh_point_number(uint64_t launch_number);
void wh_extend_timeline(wh_profile *profile, uint64_t launch_number);

/* `launch` counts from zero. */
void wh_merge_point(wh_profile *profile, uint64_t launch, wh_point point);

/* ---- format.c ---- */

enum { WH_FORMAT_VERSION = 1, WH_LARGEST_PROFILE = 256 << 20 };

/* For the caller to free; or NULL, if the profile is beyond the format's limits. */
unsigned char *wh_encode_profile(const wh_profile *profile, size_t *size);

/* Returns NULL, or why the bytes are refused, in which case the profile is as it was. */
const char *wh_merge_bytes(wh_profile *profile, const unsigned char *bytes, size_t size);

/* For a test that forges files. */
void wh_seal_bytes(unsigned char *bytes, size_t size);

/* These say why they fail. */
bool wh_merge_file(wh_profile *profile, const char *path);
bool wh_merge_profile(wh_profile *profile, const wh_profile *other);
bool wh_save_profile(const wh_profile *profile, const char *path);

#endif
