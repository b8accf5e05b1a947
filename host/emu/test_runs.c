/* <warpheap/emu_test.h>. One test runs at a time. */
#include <inttypes.h>
#include <warpheap/emu_test.h>

#include "emu/settings.h"
#include "runtime/module/module.h"
#include "safe/log.h"

static bool is_unfinished;
static unsigned expected_kinds; /* a bit for each */

/* The linker pulls this in only for programs that use these calls. */
__attribute__((constructor(101))) static void want_guards(void) { wh_runtime_want(WH_WANTS_GUARDS); }

static bool complain(const char *text) {
  fprintf(stderr, "warpheap: test: %s\n", text);
  return false;
}

[[noreturn]] static void give_up(const char *text) {
  complain(text);
  exit(EXIT_FAILURE);
}

/* Each run has the size that the first had. */
static bool renew_heap(void) {
  static size_t bytes;
  return (bytes || wh_runtime_get_size(&wh_this_module, &bytes) == WH_OK) && wh_heap_reset() == WH_OK &&
         wh_heap_set_size(bytes) == WH_OK && wh_runtime_take_findings(&wh_this_module, ~0U, false) >= 0;
}

bool wh_test_begin(unsigned run, unsigned seeds) {
  if (run && (run >= seeds || wh_emu_seed_is_fixed())) {
    wh_emu_set_seed(0);
    return false;
  }
  if (!renew_heap()) give_up("the heap cannot be set up");
  wh_emu_set_seed(seeds ? run + 1 : 0);
  wh_emu_last_error();
  is_unfinished = true;
  expected_kinds = 0;
  return true;
}

/* Negative if the heap keeps no sites. */
static int64_t leaked_blocks(void) {
  wh_snapshot *live = nullptr;
  int64_t blocks = wh_runtime_snapshot(&wh_this_module, &live) == WH_OK ? live->blocks : -1;
  wh_snapshot_free(live);
  if (blocks < 0) complain("leaks cannot be found at check=basic");
  return blocks;
}

bool wh_test_has_no_leaks(void) {
  int64_t blocks = leaked_blocks();
  if (blocks > 0) wh_runtime_check_leaks(&wh_this_module, nullptr);
  return blocks == 0;
}

bool wh_test_has_finding(const char *kind) {
  int number = wh_runtime_kind_named(kind ? kind : "");
  if (number < 0) return false;
  expected_kinds |= 1U << number;
  if ((number == WH_LEAK ? leaked_blocks() : wh_runtime_take_findings(&wh_this_module, 1U << number, false)) > 0)
    return true;
  fprintf(stderr, "warpheap: test: there is no new finding of the kind '%s'\n", kind);
  return false;
}

bool wh_test_end(void) {
  if (wh_emu_last_error() != WH_EMU_OK) return complain("a call or a launch failed, and nothing took its error");
  if (wh_runtime_take_findings(&wh_this_module, ~expected_kinds, true) != 0)
    return complain("these findings were not expected");
  is_unfinished = !(expected_kinds & 1U << WH_LEAK) && !wh_test_has_no_leaks();
  return !is_unfinished;
}

void wh_test_clean_up(void) {
  if (wh_emu_self()) give_up("a kernel left by one of the framework's assertions. In a kernel, use assert.");
  if (is_unfinished) {
    fprintf(stderr,
            "warpheap: test: the run stopped. Replay it with WARPHEAP_EMU_SEED=%" PRIu64 " WARPHEAP_EMU_LANES=%u\n",
            wh_emu_seed(), wh_emu_lanes());
  }
  is_unfinished = false;
  wh_emu_set_seed(0);
}
