#include "runtime/watch.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "findings/findings.h"
#include "runtime/census.h"
#include "runtime/clock.h"
#include "runtime/text.h"

static_assert(sizeof((wh_checks *)0)->dropped == sizeof((wh_log *)0)->dropped, "one count per kind");

bool wh_map_log(wh_watch *watch, const wh_driver *driver) {
  if (watch->device_log) return true;
  if (!watch->opened_at) watch->opened_at = wh_nanoseconds();
  wh_log *own = &watch->journal->log;
  void *log = own;
  watch->device_log = driver->map_host(&log, watch->log_bytes);
  watch->log = watch->device_log ? log : nullptr;
  if (!watch->log || watch->log == own) return watch->log != nullptr;
  memcpy(watch->log, own, watch->log_bytes);
  watch->log_stays = wh_has_shadow(&watch->settings) && driver->outlive && driver->outlive();
  return true;
}

void wh_unmap_log(wh_watch *watch, const wh_driver *driver) {
  if (driver && driver->unmap_host && watch->log == &watch->journal->log) driver->unmap_host(watch->log);
  watch->log = watch->device_log = nullptr;
}

bool wh_restore_checks(wh_watch *watch, const wh_arena *arena, const wh_driver *driver) {
  watch->journal->heap_bytes = arena->size;
  if (!arena->heap.checks) return true;
  const wh_log *log = &watch->journal->log;
  wh_checks *checks = calloc(1, sizeof *checks);
  if (!checks) return false;
  checks->events.value = watch->traced;
  memcpy(checks->dropped, log->dropped, sizeof checks->dropped);
  for (int n = 0; n < WH_SITES; n++) {
    const wh_site_text *site = &log->sites[n];
    checks->site_keys[n] = site->key;
    if (site->account_key) checks->account_keys[wh_account_of((uint32_t)site->key)] = site->account_key;
  }
  for (int n = 0; n < WH_TALLIES; n++) {
    const wh_tally *tally = &log->tallies[n];
    checks->tally_keys[n] = tally->key;
    checks->logged[n] = tally->key != 0;
    if (tally->key) checks->sums[n] = (wh_sums){.blocks = tally->blocks, .bytes = tally->bytes};
  }
  size_t kept = offsetof(wh_checks, calls);
  bool copied =
      driver->copy((char *)arena->heap.checks + kept, (char *)checks + kept, sizeof *checks - kept, WH_TO_DEVICE);
  free(checks);
  return copied && (!arena->heap.counters || driver->clear(arena->heap.counters, sizeof(wh_counters)));
}

static void print_event(FILE *stream, const wh_watch *watch, const wh_event *event) {
  static const char *const names[] = {"malloc", "free", "injected", "?"};
  static wh_origin origin;
  static const wh_site_text *described;
  wh_who who = wh_who_in(event->who_and_kind);
  if (described != &watch->log->sites[wh_site_of(who)]) wh_describe_site(watch->journal, watch->log, who, &origin);
  described = &watch->log->sites[wh_site_of(who)];
  origin.block = wh_block_of(who);
  origin.thread = wh_thread_of(who);
  fprintf(stream, "warpheap: %s %" PRIu64 " bytes at 0x%" PRIx64 ": ", names[(event->who_and_kind >> WH_WHO_BITS) % 4],
          event->size, event->address);
  wh_print_origin(stream, &origin);
  fputc('\n', stream);
}

/* An event that is missing is still being written. One with a later number has overwritten the one that was due. */
static void print_trace(wh_watch *watch) {
  enum { BATCH = 1024 };
  uint64_t dropped = 0;
  for (bool more = true; more;) {
    char *text = nullptr;
    size_t length = 0;
    FILE *batch = open_memstream(&text, &length);
    if (!batch) return;
    for (int n = 0; n < BATCH; n++, watch->traced++) {
      const wh_event *event = &watch->log->trace[watch->traced % WH_TRACE_EVENTS];
      uint64_t number = __atomic_load_n(&event->number, __ATOMIC_ACQUIRE);
      more = number > watch->traced;
      if (!more) break;
      dropped += number != watch->traced + 1;
      if (number == watch->traced + 1) print_event(batch, watch, event);
    }
    fclose(batch);
    fwrite(text, 1, length, stderr);
    free(text);
  }
  if (dropped) wh_say("the trace dropped %" PRIu64 " events: it holds %d between two waits.", dropped, WH_TRACE_EVENTS);
}

void wh_pull_log(wh_watch *watch) {
  wh_log *own = &watch->journal->log;
  if (!watch->log || !watch->settings.checks) return;
  if (watch->log != own && __atomic_exchange_n(&watch->log->changed, 0, __ATOMIC_ACQUIRE))
    memcpy(own, watch->log, offsetof(wh_log, trace));
  if (watch->settings.tracing) print_trace(watch);
}

/* The log's sums were stored in a race. */
static bool read_sums(wh_watch *watch, const wh_arena *arena, const wh_driver *driver) {
  wh_checks *checks = malloc(sizeof *checks);
  bool copied = checks && driver->copy(checks, arena->heap.checks, sizeof *checks, WH_TO_HOST);
  wh_log *logs[] = {watch->log, &watch->journal->log};
  for (int which = 0; copied && which < 2; which++) {
    memcpy(logs[which]->dropped, checks->dropped, sizeof checks->dropped);
    for (int n = 0; n < WH_TALLIES; n++) {
      if (!checks->logged[n]) continue;
      logs[which]->tallies[n].blocks = checks->sums[n].blocks;
      logs[which]->tallies[n].bytes = checks->sums[n].bytes;
    }
  }
  free(checks);
  return copied;
}

static void retire(wh_journal *journal, wh_census *census, bool keeps_leaks) {
  journal->earlier.dropped += census->dropped;
  for (uint32_t n = 0; n < census->count; n++) {
    if (keeps_leaks || wh_kind_of(&census->tallies[n]) != WH_LEAK)
      wh_add_to_census(&journal->earlier, &census->tallies[n]);
  }
  memset(census, 0, offsetof(wh_census, tallies));
}

bool wh_record_census(wh_watch *watch, const wh_arena *arena, const wh_driver *driver, wh_occasion occasion) {
  if (!arena->heap.checks || !watch->log) return true;
  int64_t start = wh_nanoseconds();
  wh_journal *journal = watch->journal;
  wh_census *census = &journal->censuses[!journal->current];
  wh_pull_log(watch);
  bool has_nothing_to_find = occasion == WH_AT_RESET && arena->heap.level != WH_FULL;
  if (has_nothing_to_find) memset(census, 0, offsetof(wh_census, tallies));
  bool taken = read_sums(watch, arena, driver) &&
               (has_nothing_to_find || wh_take_census(census, arena, driver, occasion >= WH_AT_RESET));
  watch->census_time += wh_nanoseconds() - start;
  if (!taken) return false;
  if (occasion == WH_AT_NULL) journal->shortage = *census;
  if (occasion == WH_AT_RESET || occasion == WH_AT_DESTROY) retire(journal, census, occasion == WH_AT_DESTROY);
  census->is_final = occasion >= WH_AT_RESET;
  watch->is_stale = !census->is_final;
  __atomic_store_n(&journal->current, !journal->current, __ATOMIC_RELEASE);
  return true;
}

bool wh_is_affordable(const wh_watch *watch, int64_t time_spent) {
  enum { FREE_NANOSECONDS = 200000000 };
  return time_spent <= FREE_NANOSECONDS + (wh_nanoseconds() - watch->opened_at) / 10;
}
