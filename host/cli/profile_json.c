#include "cli/json.h"

static const char *const counter_names[WH_FIRST_BIN] = {"reached", "peak_bytes", "allocations", "frees",
                                                        "bytes",   "live_bytes", "failures"};

static json_t *identity_json(const wh_identity *is) {
  if (is->kind == WH_KERNEL) return json_pack("{so}", "kernel", wh_text_or_null(is->function));
  return json_pack("{sososososo}", "label", wh_text_or_null(is->label), "file", wh_text_or_null(is->file), "line",
                   wh_number_if(*is->file, is->line), "function", wh_text_or_null(*is->file ? is->function : ""),
                   "kernel", wh_text_or_null(*is->file ? "" : is->function));
}

/* Only the bins that are used. */
static json_t *histogram_json(const uint64_t *counters) {
  json_t *bins = json_array();
  for (unsigned bin = 0; bin < WH_BIN_NUMBER; bin++) {
    if (!counters[WH_FIRST_BIN + bin]) continue;
    json_array_append_new(bins, json_pack("{soso}", "up_to_bytes", wh_number_if(wh_bin_limit(bin), wh_bin_limit(bin)),
                                          "allocations", wh_number(counters[WH_FIRST_BIN + bin])));
  }
  return bins;
}

static json_t *with_counters(json_t *object, const uint64_t *counters, wh_counter first, bool are_known) {
  for (unsigned n = first; n < WH_FIRST_BIN; n++)
    json_object_set_new(object, counter_names[n], wh_number_if(are_known, counters[n]));
  json_object_set_new(object, "histogram", are_known ? histogram_json(counters) : json_null());
  return object;
}

static json_t *entry_json(const wh_summary *summary, const wh_entry *entry) {
  uint64_t counters[WH_COUNTER_NUMBER];
  for (wh_counter n = 0; n < WH_COUNTER_NUMBER; n++) counters[n] = wh_count(summary, entry, n);
  json_t *object = identity_json(&entry->is);
  if (entry->is.kind != WH_KERNEL) json_object_set_new(object, "reached", json_boolean(counters[WH_REACHED]));
  if (entry->is.kind != WH_FREE_SITE) with_counters(object, counters, WH_PEAK_SIZE, summary->has_counts);
  if (entry->is.kind == WH_KERNEL) {
    json_object_del(object, "peak_bytes");
    json_object_del(object, "live_bytes");
    json_object_del(object, "frees");
  }
  return object;
}

json_t *wh_entries_json(const wh_summary *summary) {
  static const char *const names[WH_ENTRY_KIND_NUMBER] = {"sites", "free_sites", "kernels"};
  json_t *object = json_object();
  for (int kind = 0; kind < WH_ENTRY_KIND_NUMBER; kind++) {
    json_t *list = json_array();
    for (wh_entry **entry = summary->of_kind[kind].items; *entry; entry++)
      json_array_append_new(list, entry_json(summary, *entry));
    json_object_set_new(object, names[kind], list);
  }
  return object;
}

json_t *wh_timeline_json(const wh_profile *profile) {
  uint64_t launch_number = profile->totals[WH_LAUNCH_NUMBER];
  uint64_t stride = (uint64_t)1 << wh_point_shift(launch_number);
  json_t *points = json_array();
  for (size_t n = 0; n < wh_point_number(launch_number); n++) {
    const wh_point *point = &profile->points[n];
    uint64_t left = launch_number - n * stride;
    json_array_append_new(
        points, json_pack("{sosososososo}", "launch", wh_number(n * stride + 1), "launches",
                          wh_number(left < stride ? left : stride), "kernel",
                          wh_text_or_null(point->kernel ? point->kernel->is.function : ""), "live_bytes",
                          wh_number(point->live_size), "peak_bytes", wh_number(point->peak_size), "fragmented_bytes",
                          wh_number_if(point->fragmented_size >= 0, (uint64_t)point->fragmented_size)));
  }
  return points;
}

static json_t *map_json(const wh_map *map) {
  json_t *small = json_array();
  json_t *large = json_array();
  for (uint32_t n = 0; n < map->cell_number; n++) {
    json_array_append_new(small, json_integer(map->cells[n].small));
    json_array_append_new(large, json_integer(map->cells[n].large));
  }
  return json_pack("{sosososo}", "live_bytes", wh_number(map->live_size), "cell_bytes",
                   wh_number((uint64_t)map->cell_page_number * WH_PAGE), "small", small, "large", large);
}

json_t *wh_profile_json(const wh_summary *summary) {
  static const char *const total_names[WH_TOTAL_NUMBER] = {[WH_RUN_NUMBER] = "processes",
                                                           [WH_UNFINISHED_NUMBER] = "unfinished_processes",
                                                           [WH_LARGE_NUMBER] = "large_blocks",
                                                           [WH_LARGE_SIZE] = "large_bytes",
                                                           [WH_LARGE_SLACK_SIZE] = "large_fragmented_bytes",
                                                           [WH_HEAP_SIZE] = "heap_bytes",
                                                           [WH_HEAP_PEAK_SIZE] = "peak_bytes",
                                                           [WH_ROOM_SIZE] = "peak_room_bytes",
                                                           [WH_REFUSED_SIZE] = "refused_bytes",
                                                           [WH_CHAIN_DEPTH] = "slot_chain_depth",
                                                           [WH_LAUNCH_NUMBER] = "launches"};
  const wh_profile *profile = summary->profile;
  json_t *object = json_pack("{ssso}", "mode", wh_mode_names[profile->mode], "needed_heap_bytes",
                             wh_number_if(summary->has_counts, summary->needed_size));
  for (int n = 0; n < WH_TOTAL_NUMBER; n++)
    json_object_set_new(object, total_names[n],
                        wh_number_if(summary->has_counts || n <= WH_UNFINISHED_NUMBER, profile->totals[n]));
  with_counters(object, summary->sums, WH_ALLOCATION_NUMBER, summary->has_counts);
  json_object_update_new(object, wh_entries_json(summary));
  json_object_update_new(object,
                         json_pack("{soso}", "timeline", wh_timeline_json(profile), "map", map_json(&profile->map)));
  return object;
}

bool wh_write_profile_json(FILE *stream, const wh_summary *summary) {
  return wh_dump_json(stream, wh_profile_json(summary));
}

static json_t *growth_json(uint64_t before, uint64_t after) {
  __int128_t growth = (__int128_t)after - before;
  return growth == (json_int_t)growth ? json_integer((json_int_t)growth) : json_real((double)growth);
}

bool wh_write_changes_json(FILE *stream, const wh_change *changes, size_t number, bool has_counts) {
  json_t *sites = json_array();
  for (const wh_change *change = changes; change < changes + number; change++) {
    json_t *site = identity_json(change->is);
    json_object_update_new(site, json_pack("{sbsb}", "was_reached", change->before[WH_REACHED] != 0, "reached",
                                           change->after[WH_REACHED] != 0));
    for (int n = WH_PEAK_SIZE; n < WH_FIRST_BIN; n++)
      json_object_set_new(site, counter_names[n],
                          has_counts ? growth_json(change->before[n], change->after[n]) : json_null());
    json_array_append_new(sites, site);
  }
  return wh_dump_json(stream, json_pack("{so}", "sites", sites));
}
