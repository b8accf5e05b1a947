#include "ordering.h"

#include "failure.h"
#include "journal.h"
#include "random.h"

enum { OLD_VERSIONS = 4, WORD_BITS = 14, MOST_WORDS = 1 << (WORD_BITS - 1), MOST_RANGES = 1024 };

memory_model the_model;
unsigned sharing_discoveries;

typedef struct view {
  vector_clock now;
  vector_clock observed; /* released to its relaxed reads, for its next fence to acquire */
  vector_clock released; /* by its last fence, to whoever reads its later writes */
} view;

typedef struct version {
  uint64_t value;
  vector_clock released;
  vector_clock first_seen; /* when each lane first read or wrote it, or zero */
} version;

typedef struct word_history {
  uint64_t *word;
  unsigned slot;
  uint64_t at_launch;
  lane_set users, changers;
  unsigned old_count;
  version versions[1 + OLD_VERSIONS]; /* newest first. Only STALE_LOADS keeps more than the newest one's clock */
} word_history;

typedef struct range {
  uintptr_t start, end;
  uint32_t time, writes;
} range;

static unsigned lane_count;
static view views[MOST_TRACKED_LANES];
static word_history histories[MOST_WORDS];
static word_history *history_slots[1 << WORD_BITS];
static unsigned history_count;
static range ranges[MOST_TRACKED_LANES][MOST_RANGES];
static uint64_t range_counts[MOST_TRACKED_LANES];

void reset_ordering(memory_model model, unsigned lanes) {
  the_model = model;
  clear_trace();
  if (model == UNTRACKED) return;
  if (lanes > MOST_TRACKED_LANES) fail("%u lanes are too many to track", lanes);
  lane_count = lanes;
  while (history_count) history_slots[histories[--history_count].slot] = nullptr;
  for (unsigned lane = 0; lane < lanes; lane++) {
    views[lane] = (view){};
    views[lane].now.of[lane] = 1;
    range_counts[lane] = 0;
  }
}

static word_history *history_of(uint64_t *word) {
  unsigned slot = (unsigned)((uintptr_t)word * 0x9e3779b97f4a7c15U >> (64 - WORD_BITS));
  for (; history_slots[slot]; slot = (slot + 1) % (1 << WORD_BITS)) {
    if (history_slots[slot]->word == word) return history_slots[slot];
  }
  if (history_count == MOST_WORDS) fail("the launch uses too many words to track");
  word_history *history = history_slots[slot] = &histories[history_count++];
  history->word = word;
  history->slot = slot;
  history->at_launch = *word;
  history->users = history->changers = history->old_count = 0;
  history->versions[0] = (version){.value = *word};
  return history;
}

static void set_clock(vector_clock *clock, vector_clock value) { set_words(clock, &value, sizeof value); }

static vector_clock joined(vector_clock a, vector_clock b) {
  for (unsigned n = 0; n < MOST_TRACKED_LANES; n++) a.of[n] = a.of[n] > b.of[n] ? a.of[n] : b.of[n];
  return a;
}

static void advance(unsigned lane, vector_clock now) {
  if (!++now.of[lane]) fail("the kernel does not end");
  set_clock(&views[lane].now, now);
}

void stamp_with_clocks(atomic_step *step) {
  step->now = views[step->lane].now;
  step->released = views[step->lane].released;
}

static bool was_seen_before(const version *v, vector_clock now) {
  for (unsigned lane = 0; lane < lane_count; lane++) {
    if (v->first_seen.of[lane] && v->first_seen.of[lane] <= now.of[lane]) return true;
  }
  return false;
}

/* Coherence: a load cannot go back beyond a version that was seen before it. */
static version *version_for_load(word_history *history, vector_clock now) {
  unsigned age = 0;
  while (age < history->old_count && !was_seen_before(&history->versions[age], now)) age++;
  return &history->versions[age && random_below(2) ? random_below(age + 1) : 0];
}

static void note_seen(version *v, const atomic_step *step) {
  if (!v->first_seen.of[step->lane]) v->first_seen.of[step->lane] = step->now.of[step->lane];
}

static bool changes(const atomic_step *step) {
  return step->kind == STEP_STORE || outcome_of(step->kind, *step->word, step->value, step->expected) != *step->word;
}

static void note_sharing(word_history *history, const atomic_step *step) {
  lane_set own = (lane_set)1 << step->lane;
  lane_set changers = history->changers | (changes(step) ? own : 0);
  sharing_discoveries += !(history->users & own) || changers != history->changers;
  history->users |= own;
  history->changers = changers;
}

bool is_private(const atomic_step *step) {
  const word_history *history = history_of(step->word);
  lane_set rivals = changes(step) ? history->users : history->changers;
  return !(rivals & ~((lane_set)1 << step->lane));
}

/* A read-modify-write continues the releases that it reads. One that changes nothing is taken to add none. */
static void write_word(word_history *history, const atomic_step *step) {
  version *newest = history->versions;
  vector_clock released = step->kind == STEP_STORE ? step->released : joined(newest->released, step->released);
  set_word(step->word, outcome_of(step->kind, *step->word, step->value, step->expected));
  if (the_model == STALE_LOADS) {
    history->old_count += history->old_count < OLD_VERSIONS;
    memmove(newest + 1, newest, history->old_count * sizeof *newest);
    *newest = (version){.value = *step->word};
    note_seen(newest, step);
  }
  set_clock(&newest->released, released);
}

uint64_t perform(const atomic_step *step, bool is_late) {
  word_history *history = history_of(step->word);
  note_sharing(history, step);
  if (step->at->weakened == FROZEN) return history->at_launch;
  version *read = history->versions;
  uint64_t value = *step->word;
  if (the_model == STALE_LOADS) {
    if (step->at->kind == STEP_LOAD) read = version_for_load(history, step->now);
    if (read != history->versions) value = read->value;
    note_seen(read, step);
  }
  if (step->kind != STEP_STORE && !is_late) {
    view *own = &views[step->lane];
    vector_clock *gains = acquires(step) ? &own->now : &own->observed;
    set_clock(gains, joined(*gains, read->released));
  }
  if (changes(step)) write_word(history, step);
  trace_step(step, value, is_late);
  return value;
}

void order_by_fence(unsigned lane) {
  view *own = &views[lane];
  set_clock(&own->released, joined(own->now, own->observed));
  set_clock(&own->observed, (vector_clock){});
  advance(lane, own->released);
}

void order_by_sync(lane_set lanes) {
  vector_clock all = {};
  FOR_EACH_LANE(lane, lanes) all = joined(all, views[lane].now);
  FOR_EACH_LANE(lane, lanes) advance((unsigned)lane, all);
}

void forget_lane(unsigned lane) { set_words(&views[lane], &(view){}, sizeof(view)); }

static void expect_ordered(unsigned lane, range access) {
  for (unsigned other = 0; other < lane_count; other++) {
    /* A lane's ranges are in the order of its time. */
    for (size_t n = range_counts[other]; n && ranges[other][n - 1].time > views[lane].now.of[other]; n--) {
      const range *earlier = &ranges[other][n - 1];
      if (earlier->start < access.end && access.start < earlier->end && (earlier->writes || access.writes))
        fail("lane %u uses %s, with no release and acquire since lane %u did", lane, place_of(access.start).text,
             other);
    }
  }
}

void check_plain_access(unsigned lane, const void *start, size_t bytes, bool writes) {
  range access = {(uintptr_t)start, (uintptr_t)start + bytes, views[lane].now.of[lane], writes};
  expect_ordered(lane, access);
  size_t count = range_counts[lane];
  const range *last = count ? &ranges[lane][count - 1] : nullptr;
  if (last && last->end == access.start && last->time == access.time && last->writes == access.writes) {
    access.start = last->start;
    count--;
  }
  if (count == MOST_RANGES) fail("lane %u makes too many accesses to track", lane);
  set_words(&ranges[lane][count], &access, sizeof access);
  set_word(&range_counts[lane], count + 1);
}
