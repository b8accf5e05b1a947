#include "failure.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "journal.h"
#include "ledger.h"

enum { TRACED_STEPS = 1 << 14 };

typedef struct traced_step {
  const step_site *at;
  const uint64_t *word;
  uint64_t read, left;
  unsigned lane;
  bool is_late;
} traced_step;

static traced_step trace[TRACED_STEPS];
static size_t trace_length;

void clear_trace(void) { trace_length = 0; }

void trace_step(const atomic_step *step, uint64_t read, bool is_late) {
  if (is_journaling) remember(&trace_length, sizeof trace_length);
  trace[trace_length++ % TRACED_STEPS] = (traced_step){step->at, step->word, read, *step->word, step->lane, is_late};
}

place_name place_of(uintptr_t address) {
  const wh_heap *heap = &wh_the_heap;
  const struct {
    const char *name;
    const void *start;
    size_t count, unit;
  } parts[] = {
      {"block of page", heap->blocks, heap->page_count, WH_PAGE},
      {"words of page", heap->pages, heap->page_count, sizeof(wh_page)},
      {"owners", heap->groups, heap->room_level_start[1], sizeof(wh_group)},
      {"room node", heap->rooms, heap->room_level_start[heap->root_level + 1], sizeof(uint64_t)},
      {"cursor", heap->control->cursors, WH_MAX_COLUMNS, sizeof(wh_line)},
      {"span_cursor", &heap->control->span_cursor, 1, sizeof(wh_line)},
      {"span_claims", heap->control->span_claims, WH_CLAIM_SHARDS, sizeof(wh_line)},
      {"span_room", &heap->control->span_room, 1, sizeof(wh_line)},
  };
  place_name found = {"another word"};
  for (size_t n = 0; n < sizeof parts / sizeof *parts; n++) {
    size_t offset = address - (uintptr_t)parts[n].start;
    if (offset < parts[n].count * parts[n].unit)
      snprintf(found.text, sizeof found.text, "%s %zu+%zu", parts[n].name, offset / parts[n].unit,
               offset % parts[n].unit);
  }
  return found;
}

void fail(const char *format, ...) {
  for (size_t n = trace_length < TRACED_STEPS ? 0 : trace_length - TRACED_STEPS; n < trace_length; n++) {
    const traced_step *step = &trace[n % TRACED_STEPS];
    printf("lane %u %s:%u %s%s, %s: read %#" PRIx64 ", left %#" PRIx64 "\n", step->lane, step->at->function,
           step->at->line, step->is_late ? "late " : "", step->at->call, place_of((uintptr_t)step->word).text,
           step->read, step->left);
  }
  va_list arguments;
  va_start(arguments, format);
  static const char *const models[] = {"untracked", "in order", "with late writes", "with stale loads"};
  printf("FAILED, %s: ", models[the_model]);
  vprintf(format, arguments);
  va_end(arguments);
  puts("");
  fflush(stdout);
  _exit(EXIT_FAILURE);
}
