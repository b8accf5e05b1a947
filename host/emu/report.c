#include "emu/report.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "port/port.h"

enum { MOST_BLOCKS = 4, MOST_GROUPS = 8, MOST_RANGES = 6, MOST_WARNINGS = 64 };

static const char *const operation_names[WH_EMU_OPERATIONS_] = {
    [WH_EMU_ACTIVE_] = "__activemask",
    [WH_EMU_BARRIER_] = "__syncthreads",
    [WH_EMU_BARRIER_COUNT_] = "__syncthreads_count",
    [WH_EMU_BARRIER_AND_] = "__syncthreads_and",
    [WH_EMU_BARRIER_OR_] = "__syncthreads_or",
    [WH_EMU_SYNC_] = "__syncwarp",
    [WH_EMU_BALLOT_] = "__ballot_sync",
    [WH_EMU_ANY_] = "__any_sync",
    [WH_EMU_ALL_] = "__all_sync",
    [WH_EMU_UNIFORM_] = "__uni_sync",
    [WH_EMU_MATCH_ANY_] = "__match_any_sync",
    [WH_EMU_MATCH_ALL_] = "__match_all_sync",
    [WH_EMU_ADD_] = "__reduce_add_sync",
    [WH_EMU_MIN_] = "__reduce_min_sync",
    [WH_EMU_MAX_] = "__reduce_max_sync",
    [WH_EMU_AND_] = "__reduce_and_sync",
    [WH_EMU_OR_] = "__reduce_or_sync",
    [WH_EMU_XOR_] = "__reduce_xor_sync",
    [WH_EMU_SHUFFLE_] = "__shfl_sync",
    [WH_EMU_SHUFFLE_UP_] = "__shfl_up_sync",
    [WH_EMU_SHUFFLE_DOWN_] = "__shfl_down_sync",
    [WH_EMU_SHUFFLE_XOR_] = "__shfl_xor_sync",
};

/* The thread that wh_emu_stop_thread ended, if that was the failure. */
static struct {
  wh_dim3 block, thread;
  const void *place;
  unsigned line;
} culprit;

static bool record(wh_emu_status status, const wh_emu_block *block, const char *format, va_list arguments) {
  wh_emu_job *job = &wh_emu_the_job;
  wh_emu_status none = WH_EMU_OK;
  if (!__atomic_compare_exchange_n(&job->status, &none, status, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
    return false;
  vsnprintf(job->failure, sizeof job->failure, format, arguments); /* NOLINT(clang-analyzer-valist.Uninitialized) */
  job->failed_block = block;
  culprit.place = nullptr;
  return true;
}

void wh_emu_fail(wh_emu_status status, const wh_emu_block *block, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  record(status, block, format, arguments);
  va_end(arguments);
}

void wh_emu_stop_thread(wh_emu_status status, const void *place, unsigned line, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  if (wh_emu_here_.running && record(status, nullptr, format, arguments))
    culprit = (typeof(culprit)){blockIdx, threadIdx, place, line};
  va_end(arguments);
  for (;;) wh_emu_request_(WH_EMU_REQUEST_(WH_EMU_FAILED_, line), place, 0, 0, 0);
}

void wh_emu_fail_stuck_block(const wh_emu_block *block) {
  wh_emu_fail(WH_EMU_DEADLOCK, block, "deadlock: a mask names lanes that wait elsewhere");
}

static void print_place(const void *place, unsigned line) {
  const char *text = line ? "" : wh_line_at((uintptr_t)place);
  if (line) {
    fprintf(stderr, " at %s:%u\n", (const char *)place, line);
  } else if (*text) {
    fprintf(stderr, " at %s\n", text);
  } else {
    fprintf(stderr, " at %p (build with -g for its line)\n", place);
  }
}

static void print_heading(const char *kind, const char *what) {
  const wh_emu_job *job = &wh_emu_the_job;
  const char *name = job->launch.name;
  fprintf(stderr, "warpheap: emulator: %s%s%s%s (seed %" PRIu64 ", %u lanes)\n", kind, what, name ? ", in " : "",
          name ? name : "", job->settings.seed, job->settings.lanes);
}

static void print_replay(void) {
  const wh_emu_settings *settings = &wh_emu_the_job.settings;
  bool is_exact = settings->seed || settings->cores == 1 || wh_emu_the_job.block_count == 1;
  fprintf(stderr, "  %s WARPHEAP_EMU_SEED=%" PRIu64 " WARPHEAP_EMU_LANES=%u%s\n",
          is_exact ? "Replay it with" : "Blocks ran on several cores. For a run that repeats, try", settings->seed,
          settings->lanes, settings->seed ? "" : " WARPHEAP_EMU_CORES=1");
}

static void print_thread(wh_dim3 block, wh_dim3 thread) {
  fprintf(stderr, "  block (%u,%u,%u), thread (%u,%u,%u)", block.x, block.y, block.z, thread.x, thread.y, thread.z);
}

/* ---- A block's threads, grouped by what they do. They are numbered through the block, x first. ---- */

typedef enum activity { ENDED, RUNS, WAITS } activity;

static activity activity_of(const wh_emu_block *block, unsigned thread) {
  unsigned lanes = wh_emu_the_job.settings.lanes;
  const wh_emu_warp *warp = &block->warps[thread / lanes];
  return warp->ready >> thread % lanes & 1 ? RUNS : warp->live >> thread % lanes & 1 ? WAITS : ENDED;
}

/* A lane that has not run yet has the last request of an earlier thread. */
static bool has_started(const wh_emu_lane *lane) { return lane->place != nullptr; }

static bool do_the_same(const wh_emu_block *block, unsigned a, unsigned b) {
  activity what = activity_of(block, a);
  const wh_emu_lane *one = &block->lanes[a];
  const wh_emu_lane *other = &block->lanes[b];
  if (what != activity_of(block, b)) return false;
  if (what == WAITS)
    return wh_emu_same_place(one, other) &&
           (wh_emu_operation_of(one) < WH_EMU_SYNC_ || WH_EMU_OPERANDS_(one)->mask == WH_EMU_OPERANDS_(other)->mask);
  if (what == ENDED || (!wh_emu_line_of(one) && !wh_emu_line_of(other)))
    return what == ENDED || has_started(one) == has_started(other);
  return wh_emu_line_of(one) == wh_emu_line_of(other) && one->place == other->place;
}

static void print_threads(const wh_emu_block *block, const bool *chosen) {
  unsigned count = 0;
  unsigned threads = wh_emu_the_job.block_threads;
  for (unsigned n = 0; n < WH_EMU_MAX_BLOCK; n++) count += chosen[n];
  fprintf(stderr, "  block (%u,%u,%u), thread%s", block->index.x, block->index.y, block->index.z, count > 1 ? "s" : "");
  for (unsigned first = 0, ranges = 0; first < threads; first++) {
    if (!chosen[first]) continue;
    if (ranges == MOST_RANGES) {
      fprintf(stderr, ", ... (%u in all)", count);
      break;
    }
    fprintf(stderr, "%s %u", ranges++ ? "," : "", first);
    unsigned last = first;
    while (last + 1 < threads && chosen[last + 1]) last++;
    if (last > first) fprintf(stderr, "-%u", last);
    first = last;
  }
}

static void print_activity(const wh_emu_lane *lane, activity what) {
  if (what == ENDED || !has_started(lane)) {
    fputs(what == ENDED ? ": ended\n" : ": not started\n", stderr);
    return;
  }
  if (what == RUNS) {
    fputs(": running, last seen", stderr);
  } else {
    const char *name = operation_names[wh_emu_operation_of(lane)];
    fprintf(stderr, ": %s%s", name ? "waiting in " : "stopped", name ? name : "");
    if (wh_emu_operation_of(lane) >= WH_EMU_SYNC_)
      fprintf(stderr, " with mask 0x%" PRIx64, WH_EMU_OPERANDS_(lane)->mask);
  }
  print_place(lane->place, wh_emu_line_of(lane));
}

static void print_block(const wh_emu_block *block) {
  bool done[WH_EMU_MAX_BLOCK] = {false};
  unsigned threads = wh_emu_the_job.block_threads;
  for (unsigned first = 0, groups = 0; first < threads && groups < MOST_GROUPS; first++) {
    if (done[first]) continue;
    bool chosen[WH_EMU_MAX_BLOCK] = {false};
    for (unsigned n = first; n < threads; n++) done[n] |= chosen[n] = !done[n] && do_the_same(block, first, n);
    print_threads(block, chosen);
    print_activity(&block->lanes[first], activity_of(block, first));
    groups++;
  }
}

void wh_emu_print_failure(void) {
  const wh_emu_job *job = &wh_emu_the_job;
  fflush(stdout);
  print_heading("", job->failure);
  if (culprit.place) {
    print_thread(culprit.block, culprit.thread);
    print_place(culprit.place, culprit.line);
  } else if (job->failed_block) {
    print_block(job->failed_block);
  } else if (job->status == WH_EMU_DEADLOCK) {
    unsigned blocks = 0;
    for (unsigned seat = 0; seat < WH_EMU_SEATS; seat++) {
      const wh_emu_block *block = wh_emu_seats[seat];
      if (block && block->live_threads && blocks++ < MOST_BLOCKS) print_block(block);
    }
    if (blocks > MOST_BLOCKS) fprintf(stderr, "  and %u more blocks\n", blocks - MOST_BLOCKS);
    if (blocks >= job->resident_blocks && blocks < job->block_count)
      fprintf(stderr, "  Only %u of the %" PRIu64 " blocks are resident.\n", blocks, job->block_count);
  }
  print_replay();
}

/* ---- Threads that ended too early. NVIDIA's GPUs go on without them, so right programs do this too. ---- */

static pthread_mutex_t warning_lock = PTHREAD_MUTEX_INITIALIZER;

/* Takes the lock if it returns true. */
static bool begin_warning(const wh_emu_lane *lane) {
  static struct {
    const void *place;
    unsigned request;
  } warned[MOST_WARNINGS];
  static unsigned count;
  for (bool is_locked = false;; is_locked = true) {
    unsigned known = __atomic_load_n(&count, __ATOMIC_ACQUIRE);
    bool is_new = known < MOST_WARNINGS;
    for (unsigned n = 0; n < known; n++) is_new &= warned[n].place != lane->place || warned[n].request != lane->request;
    if (is_locked && is_new) {
      warned[known].place = lane->place;
      warned[known].request = lane->request;
      __atomic_store_n(&count, known + 1, __ATOMIC_RELEASE);
      return true;
    }
    if (is_locked) pthread_mutex_unlock(&warning_lock);
    if (!is_new) return false;
    pthread_mutex_lock(&warning_lock);
  }
}

static void report_absent(wh_emu_status status, const wh_emu_block *block, const wh_emu_lane *lane, const char *what) {
  if (wh_emu_the_job.settings.is_strict) {
    wh_emu_fail(status, block, "%s", what);
  } else if (begin_warning(lane)) {
    print_heading("warning: ", what);
    print_block(block);
    fputs("  The rest go on, as on NVIDIA's GPUs. WARPHEAP_EMU_STRICT=1 makes this an error.\n", stderr);
    pthread_mutex_unlock(&warning_lock);
  }
}

void wh_emu_report_absent_lanes(wh_emu_warp *warp, uint64_t members, uint64_t absent) {
  char what[128];
  snprintf(what, sizeof what, "a mask names lanes that %s: 0x%" PRIx64,
           absent & warp->launched ? "have ended" : "the block does not have, and a shuffle reads them", absent);
  report_absent(WH_EMU_BAD_MASK, warp->block, wh_emu_first(warp, members), what);
}

void wh_emu_report_absent_threads(const wh_emu_block *block) {
  report_absent(WH_EMU_BAD_BARRIER, block, block->first_at_barrier, "some threads ended and never reach a barrier");
}

void wh_emu_print_last_words(const char *what, const void *address) {
  wh_emu_lane *running = wh_emu_here_.running;
  wh_emu_here_.running = nullptr; /* whatever is allocated now is the host's */
  print_heading("", what);
  print_thread(blockIdx, threadIdx);
  if (address) {
    print_place(address, 0);
  } else {
    fputc('\n', stderr);
  }
  print_replay();
  wh_emu_here_.running = running;
}

void wh_emu_refuse_on_host(unsigned request, const void *place) {
  fputs("warpheap: emulator: the host made a call that only a kernel may make,", stderr);
  print_place(place, request >> WH_EMU_LINE_SHIFT_);
  abort();
}
