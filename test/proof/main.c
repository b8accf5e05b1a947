/* The test machine's command. test/proof/run drives it, and docs/proof.md explains it. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cases.h"
#include "journal.h"
#include "ledger.h"
#include "random.h"
#include "schedules.h"
#include "soak.h"

static const char usage[] =
    "usage: proof [--weaken SITE HOW] COMMAND\n"
    "  cases | sites\n"
    "  explore CASE PREEMPTIONS LATE_STEPS   255 preemptions are no bound\n"
    "  sample CASE SCHEDULES SEED\n"
    "  soak | tracked-soak CALLS SEED        with WARPHEAP_OPTIONS\n";

enum { SOAK_MEMORY_CAP = 256 << 20 };

extern step_site __start_proof_sites[], __stop_proof_sites[];
static const char *const weakening_names[WEAKENINGS] = {"intact", "unordered", "torn", "frozen", "lost"};

[[noreturn]] static void explain_usage(void) {
  fputs(usage, stderr);
  exit(2);
}

static uint64_t number(const char *text) {
  char *end = nullptr;
  uint64_t value = strtoull(text, &end, 10);
  if (end == text || *end) explain_usage();
  return value;
}

static void weaken(uint64_t index, const char *how) {
  weakening chosen = WEAKENINGS - 1;
  while (chosen && strcmp(weakening_names[chosen], how) != 0) chosen--;
  if (!chosen || index >= (size_t)(__stop_proof_sites - __start_proof_sites)) explain_usage();
  __start_proof_sites[index].weakened = chosen;
}

static const race_case *case_named(const char *name) {
  for (size_t n = 0; n < race_case_count; n++) {
    if (strcmp(race_cases[n].name, name) == 0) return &race_cases[n];
  }
  explain_usage();
}

static void list_cases(void) {
  for (const race_case *c = race_cases; c < race_cases + race_case_count; c++)
    printf("{\"name\": \"%s\", \"race\": \"%s\", \"preemptions\": %u, \"is_sampled_only\": %d}\n", c->name, c->race,
           c->preemptions ? c->preemptions : UNBOUNDED, c->is_sampled_only);
}

static void list_sites(void) {
  for (const step_site *s = __start_proof_sites; s < __stop_proof_sites; s++)
    printf("{\"file\": \"%s\", \"line\": %u, \"order\": %u, \"function\": \"%s\", \"call\": \"%s\"}\n", s->file,
           s->line, s->order, s->function, s->call);
}

static void explore_case(const race_case *c, bounds limits) {
  if (c->is_sampled_only) fail("%s can only be sampled", c->name);
  exploration found = explore(prepare_case(c), limits);
  printf("{\"states\": %" PRIu64 ", \"end_states\": %" PRIu64 ", \"schedules\": %.3g, \"give_ups\": %" PRIu64,
         found.states, found.end_states, found.schedules, found.give_ups);
}

static void sample_case(const race_case *c, uint64_t schedules, uint64_t seed) {
  kernel k = prepare_case(c);
  uint64_t give_ups = 0;
  random_state = seed;
  is_journaling = true;
  bookmark before = mark_journal();
  for (uint64_t n = 0; n < schedules; n++) {
    k.model = (memory_model)(IN_ORDER + n % (c->needs_fresh_loads ? 2 : 3));
    give_ups += run_at_random(k);
    undo_to(before);
  }
  printf("{\"schedules\": %" PRIu64 ", \"give_ups\": %" PRIu64, schedules, give_ups);
}

static void run_soak(uint64_t calls, uint64_t seed, bool tracks_order) {
  if (setrlimit(RLIMIT_DATA, &(struct rlimit){SOAK_MEMORY_CAP, SOAK_MEMORY_CAP}) != 0) fail("cannot cap the memory");
  random_state = seed;
  soak_totals totals = soak(calls, tracks_order);
  printf("{\"calls\": %" PRIu64 ", \"nulls\": %" PRIu64 ", \"launches\": %" PRIu64 ", \"heaps\": %" PRIu64
         ", \"give_ups\": %" PRIu64,
         totals.calls, nulls_returned, totals.launches, totals.heaps, totals.give_ups);
}

/* Ends the line of results. The blocks that are left are no leaks, so the runtime's report at exit is skipped. */
[[noreturn]] static void finish(void) {
  printf(", \"reached\": \"");
  for (const step_site *s = __start_proof_sites; s < __stop_proof_sites; s++) putchar('0' + s->was_reached);
  puts("\"}");
  fflush(stdout);
  _exit(EXIT_SUCCESS);
}

int main(int count, char **words) {
  if (count > 3 && strcmp(words[1], "--weaken") == 0) {
    weaken(number(words[2]), words[3]);
    count -= 3;
    words += 3;
  }
#define IS_COMMAND(name, arguments) (count == 2 + (arguments) && strcmp(words[1], name) == 0)
  if (IS_COMMAND("cases", 0) || IS_COMMAND("sites", 0)) {
    (IS_COMMAND("cases", 0) ? list_cases : list_sites)();
    return EXIT_SUCCESS;
  }
  if (IS_COMMAND("explore", 3)) {
    explore_case(case_named(words[2]), (bounds){(uint8_t)number(words[3]), (uint8_t)number(words[4])});
  } else if (IS_COMMAND("sample", 3)) {
    sample_case(case_named(words[2]), number(words[3]), number(words[4]));
  } else if (IS_COMMAND("soak", 2) || IS_COMMAND("tracked-soak", 2)) {
    run_soak(number(words[2]), number(words[3]), IS_COMMAND("tracked-soak", 2));
  } else {
    explain_usage();
  }
  finish();
}
