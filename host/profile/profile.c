/* Entries, and the rules by which figures merge. No rule depends on the order. */
#include "profile/profile.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/text.h"

const char *const wh_mode_names[WH_PROFILE_MODES] = {"off", "coverage", "counts"};

wh_profile *wh_new_profile(wh_profile_mode mode) {
  wh_profile *profile = wh_or_abort(calloc(1, sizeof *profile));
  profile->mode = mode;
  return profile;
}

static void free_entry(void *entry) {
  free((void *)((wh_entry *)entry)->is.function);
  free(entry);
}

void wh_free_profile(wh_profile *profile) {
  if (profile) tdestroy(profile->entries, free_entry);
  free(profile);
}

int wh_compare_identities(const wh_identity *a, const wh_identity *b) {
  int order = (a->kind > b->kind) - (a->kind < b->kind);
  if (!order) order = strcmp(a->file, b->file);
  if (!order) order = (a->line > b->line) - (a->line < b->line);
  if (!order) order = strcmp(a->label, b->label);
  return order || *a->file ? order : strcmp(a->function, b->function);
}

bool wh_share_a_line(const wh_identity *a, const wh_identity *b) {
  return a->kind == b->kind && a->line == b->line && *a->file && strcmp(a->file, b->file) == 0;
}

/* An entry begins with its identity. */
static int compare(const void *a, const void *b) { return wh_compare_identities(a, b); }

wh_entry *wh_find_entry(const wh_profile *profile, const wh_identity *identity) {
  wh_entry **found = tfind(identity, &profile->entries, compare);
  return found ? *found : nullptr;
}

static wh_entry *add_entry(wh_profile *profile, const wh_identity *identity) {
  size_t counters_size = wh_counters_size(profile->mode);
  wh_entry *entry =
      wh_or_abort(calloc(1, sizeof *entry + counters_size + strlen(identity->file) + strlen(identity->label) + 2));
  char *file = (char *)entry->counters + counters_size;
  char *label = stpcpy(file, identity->file) + 1;
  stpcpy(label, identity->label);
  entry->is = (wh_identity){identity->kind, identity->line, file, label, wh_or_abort(strdup(identity->function))};
  wh_or_abort(tsearch(entry, &profile->entries, compare));
  profile->entry_number++;
  return entry;
}

wh_entry *wh_entry_for(wh_profile *profile, const wh_identity *identity, wh_entry *guess) {
  wh_entry *entry = guess && compare(guess, identity) == 0 ? guess : wh_find_entry(profile, identity);
  if (!entry) return add_entry(profile, identity);
  /* Builds can disagree on the function, or not know it. */
  if (strcmp(identity->function, entry->is.function) > 0) {
    free((void *)entry->is.function);
    entry->is.function = wh_or_abort(strdup(identity->function));
  }
  return entry;
}

typedef struct listing {
  wh_entry **entries;
  size_t number;
} listing;

static void list_entry(const void *node, VISIT visit, void *context) {
  listing *list = context;
  if (visit != postorder && visit != leaf) return;
  wh_entry *entry = *(wh_entry *const *)node;
  entry->index = list->number;
  list->entries[list->number++] = entry;
}

wh_entry **wh_sorted_entries(const wh_profile *profile) {
  listing list = {wh_or_abort(calloc(profile->entry_number + 1, sizeof(wh_entry *))), 0};
  twalk_r(profile->entries, list_entry, &list);
  return list.entries;
}

/* Counters are little-endian, so a narrow one is the start of a wide one. */
static inline uint64_t read_counter(const unsigned char *counters, size_t size, size_t counter) {
  uint64_t value = 0;
  memcpy(&value, counters + counter * size, size);
  return value;
}

static inline void merge_counter(unsigned char *counters, size_t size, size_t counter, uint64_t value) {
  uint64_t old = read_counter(counters, size, counter);
  value = counter == WH_REACHED     ? value || old
          : counter == WH_PEAK_SIZE ? (value > old ? value : old)
                                    : wh_capped_sum(old, value);
  memcpy(counters + counter * size, &value, size);
}

uint64_t wh_counter_of(const wh_profile *profile, const wh_entry *entry, wh_counter counter) {
  return counter < wh_counter_number(profile->mode)
             ? read_counter(entry->counters, wh_counter_size(profile->mode), counter)
             : 0;
}

void wh_set_counter(const wh_profile *profile, wh_entry *entry, wh_counter counter, uint64_t value) {
  size_t size = wh_counter_size(profile->mode);
  if (counter < wh_counter_number(profile->mode)) memcpy(entry->counters + counter * size, &value, size);
}

void wh_merge_counter(const wh_profile *profile, wh_entry *entry, wh_counter counter, uint64_t value) {
  if (counter < wh_counter_number(profile->mode))
    merge_counter(entry->counters, wh_counter_size(profile->mode), counter, value);
}

static inline void merge_counters(wh_profile_mode mode, unsigned char *restrict into,
                                  const unsigned char *restrict from) {
  for (size_t n = 0; n < wh_counter_number(mode); n++)
    merge_counter(into, wh_counter_size(mode), n, read_counter(from, wh_counter_size(mode), n));
}

/* Compiled once for each width. */
void wh_merge_counters(const wh_profile *profile, wh_entry *entry, const unsigned char *counters) {
  if (profile->mode == WH_COUNTS) {
    merge_counters(WH_COUNTS, entry->counters, counters);
  } else {
    merge_counters(WH_COVERAGE, entry->counters, counters);
  }
}

void wh_merge_total(wh_profile *profile, wh_total total, uint64_t value) {
  uint64_t *old = &profile->totals[total];
  if (total == WH_LAUNCH_NUMBER) {
    wh_extend_timeline(profile, value);
  } else {
    *old = total < WH_HEAP_SIZE ? wh_capped_sum(*old, value) : value > *old ? value : *old;
  }
}

void wh_merge_map(wh_profile *profile, const wh_map *map) {
  wh_map *old = &profile->map;
  if (map->live_size > old->live_size || (map->live_size == old->live_size && memcmp(map, old, sizeof *map) > 0))
    *old = *map;
}
