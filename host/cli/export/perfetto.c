/* The timeline in the JSON trace event format, which Perfetto opens. A profile has no clock, so a launch is drawn as a
 * millisecond. */
#include "cli/json.h"

constexpr double MICROSECONDS_PER_LAUNCH = 1000;

static void append_point(json_t *events, const json_t *point) {
  static const char *const counters[] = {"live_bytes", "peak_bytes", "fragmented_bytes"};
  double start = (json_number_value(json_object_get(point, "launch")) - 1) * MICROSECONDS_PER_LAUNCH;
  double duration = json_number_value(json_object_get(point, "launches")) * MICROSECONDS_PER_LAUNCH;
  const char *kernel = json_string_value(json_object_get(point, "kernel"));
  json_array_append_new(events, json_pack("{sssssisisfsfsO}", "name", kernel ? kernel : "unknown kernel", "ph", "X",
                                          "pid", 1, "tid", 1, "ts", start, "dur", duration, "args", point));
  for (size_t n = 0; n < sizeof counters / sizeof *counters; n++) {
    json_t *value = json_object_get(point, counters[n]);
    if (json_is_null(value)) continue;
    json_array_append_new(events, json_pack("{sssssisfs{sO}}", "name", counters[n], "ph", "C", "pid", 1, "ts", start,
                                            "args", "value", value));
  }
}

bool wh_export_perfetto(FILE *stream, const wh_summary *summary) {
  json_t *timeline = wh_timeline_json(summary->profile);
  json_t *events = json_pack("[{sssssis{ss}}]", "name", "process_name", "ph", "M", "pid", 1, "args", "name",
                             "warpheap: one launch per millisecond");
  for (size_t n = 0; n < json_array_size(timeline); n++) append_point(events, json_array_get(timeline, n));
  json_decref(timeline);
  return wh_dump_json(stream, json_pack("{so}", "traceEvents", events));
}
