/* A profile for pprof: each site is a sample, whose stack is its label within its function. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "cli/summary.h"
#include "pprof.pb-c.h"
#include "runtime/text.h"

/* Named as in Go's heap profiles, where those have them. The last that the mode has is the default. */
static const struct column {
  const char *name, *unit;
  wh_counter counter;
} columns[] = {{"reached", "count", WH_REACHED},
               {"alloc_objects", "count", WH_ALLOCATION_NUMBER},
               {"alloc_space", "bytes", WH_ALLOCATED_SIZE},
               {"inuse_space", "bytes", WH_LIVE_SIZE},
               {"failures", "count", WH_FAILURE_NUMBER},
               {"peak_space", "bytes", WH_PEAK_SIZE}};
enum { MOST_COLUMNS = sizeof columns / sizeof *columns, FRAMES = 2 };

/* The messages of one site. */
typedef struct site {
  Wh__Pprof__Sample sample;
  Wh__Pprof__Location location;
  Wh__Pprof__Line lines[FRAMES], *line_list[FRAMES];
  Wh__Pprof__Function functions[FRAMES];
  int64_t values[MOST_COLUMNS];
} site;

static int64_t add_text(Wh__Pprof__Profile *message, const char *text) {
  message->strings[message->n_strings] = wh_or_abort(strdup(wh_printable(text).text));
  return (int64_t)message->n_strings++;
}

static void add_site(Wh__Pprof__Profile *message, site *s, const wh_summary *summary, const wh_entry *entry) {
  const char *names[FRAMES] = {*entry->is.label ? entry->is.label : "(no label)", entry->is.function};
  int64_t file = add_text(message, entry->is.file);
  wh__pprof__location__init(&s->location);
  s->location.id = message->n_locations + 1;
  s->location.lines = s->line_list;
  for (size_t n = 0; n < FRAMES && *names[n]; n++) {
    s->functions[n] = (Wh__Pprof__Function)WH__PPROF__FUNCTION__INIT;
    s->functions[n].id = message->n_functions + 1;
    s->functions[n].name = add_text(message, names[n]);
    s->functions[n].file = file;
    message->functions[message->n_functions++] = &s->functions[n];
    wh__pprof__line__init(&s->lines[n]);
    s->lines[n].function = s->functions[n].id;
    s->lines[n].number = entry->is.line;
    s->line_list[s->location.n_lines++] = &s->lines[n];
  }
  message->locations[message->n_locations++] = &s->location;
  wh__pprof__sample__init(&s->sample);
  s->sample.n_stack = 1;
  s->sample.stack = &s->location.id;
  s->sample.n_values = message->n_columns;
  s->sample.values = s->values;
  for (size_t n = 0; n < message->n_columns; n++) {
    uint64_t value = wh_count(summary, entry, columns[n].counter);
    s->values[n] = value < INT64_MAX ? (int64_t)value : INT64_MAX;
  }
  message->samples[message->n_samples++] = &s->sample;
}

static bool write_compressed(FILE *stream, const Wh__Pprof__Profile *message) {
  uint8_t *bytes = wh_or_abort(malloc(wh__pprof__profile__get_packed_size(message)));
  size_t size = wh__pprof__profile__pack(message, bytes);
  gzFile file = gzdopen(dup(fileno(stream)), "wb");
  bool written = file && gzfwrite(bytes, 1, size, file) == size;
  free(bytes);
  return gzclose(file) == Z_OK && written;
}

static void *list_of(size_t number) { return wh_or_abort(calloc(number + 1, sizeof(void *))); }

bool wh_export_pprof(FILE *stream, const wh_summary *summary) {
  const wh_entries *entries = &summary->of_kind[WH_ALLOCATION_SITE];
  Wh__Pprof__Column column_messages[MOST_COLUMNS];
  Wh__Pprof__Column *column_list[MOST_COLUMNS];
  Wh__Pprof__Profile message = WH__PPROF__PROFILE__INIT;
  site *sites = wh_or_abort(calloc(entries->number + 1, sizeof *sites));
  message.columns = column_list;
  message.samples = list_of(entries->number);
  message.locations = list_of(entries->number);
  message.functions = list_of(FRAMES * entries->number);
  message.strings = list_of((FRAMES + 1) * entries->number + 2 * MOST_COLUMNS);
  add_text(&message, "");
  for (size_t n = 0; n < MOST_COLUMNS && columns[n].counter < wh_counter_number(summary->profile->mode); n++) {
    wh__pprof__column__init(column_list[message.n_columns++] = &column_messages[n]);
    message.default_column = column_messages[n].name = add_text(&message, columns[n].name);
    column_messages[n].unit = add_text(&message, columns[n].unit);
  }
  for (size_t n = 0; n < entries->number; n++) add_site(&message, &sites[n], summary, entries->items[n]);
  bool written = write_compressed(stream, &message);
  for (size_t n = 0; n < message.n_strings; n++) free(message.strings[n]);
  free((void *)message.strings);
  free((void *)message.functions);
  free((void *)message.locations);
  free((void *)message.samples);
  free(sites);
  return written;
}
