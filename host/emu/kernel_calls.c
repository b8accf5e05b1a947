/* The calls of <warpheap/emu_core.h> that kernels make, and assert. */
#include "emu/machine.h"
#include "emu/report.h"

#define REQUEST(operation, mask, value, source) \
  wh_emu_request_(operation, __builtin_return_address(0), mask, value, source)

const wh_emu_thread *wh_emu_self(void) {
  if (!wh_emu_here_.running) return nullptr;
  unsigned number = wh_emu_thread_number_();
  wh_emu_thread *self = &wh_emu_entered->annexes[number].self;
  *self = (wh_emu_thread){.thread_index = threadIdx,
                          .block_index = blockIdx,
                          .block_size = blockDim,
                          .grid_size = gridDim,
                          .lane = number & ((unsigned)warpSize - 1),
                          .warp_size = (unsigned)warpSize,
                          .warp = wh_emu_warp_number_(),
                          .kernel = wh_emu_here_.kernel};
  return self;
}

void wh_emu_yield(void) { wh_emu_step_(__builtin_return_address(0), 0); }
uint64_t wh_emu_active_lanes(void) { return REQUEST(WH_EMU_ACTIVE_, 0, 0, 0); }
void wh_emu_sync_block(void) { REQUEST(WH_EMU_BARRIER_, 0, 0, 0); }
void wh_emu_sync_lanes(uint64_t mask) { REQUEST(WH_EMU_SYNC_, mask, 0, 0); }
uint64_t wh_emu_ballot(uint64_t mask, bool vote) { return REQUEST(WH_EMU_BALLOT_, mask, vote, 0); }
uint64_t wh_emu_match(uint64_t mask, uint64_t value) { return REQUEST(WH_EMU_MATCH_ANY_, mask, value, 0); }
uint64_t wh_emu_sum(uint64_t mask, uint64_t value) { return REQUEST(WH_EMU_ADD_, mask, value, 0); }

uint64_t wh_emu_shuffle(uint64_t mask, uint64_t value, unsigned from) {
  return REQUEST(WH_EMU_SHUFFLE_, mask, value, (unsigned)warpSize << 8 | from % WH_EMU_MAX_LANES);
}

void wh_emu_sleep(unsigned nanoseconds) {
  bool was_unscheduled = wh_emu_here_.is_unscheduled;
  wh_emu_set_unscheduled_(false);
  REQUEST(WH_EMU_SLEEP_, 0, nanoseconds, 0);
  wh_emu_set_unscheduled_(was_unscheduled);
}

/* WH_EMU_MAX_ compares with a sign. */
uint64_t wh_emu_greatest(uint64_t mask, uint64_t value) {
  const uint64_t sign = (uint64_t)1 << 63;
  return REQUEST(WH_EMU_MAX_, mask, value ^ sign, 0) ^ sign;
}

void wh_emu_trap(void) { wh_emu_stop_thread(WH_EMU_TRAP, __builtin_return_address(0), 0, "a thread trapped"); }

[[noreturn]] void __real___assert_fail(const char *condition, const char *file, unsigned line, const char *function);
[[noreturn]] __attribute__((visibility("protected"))) void __wrap___assert_fail(const char *condition, const char *file,
                                                                                unsigned line, const char *function);
void __wrap___assert_fail(const char *condition, const char *file, unsigned line, const char *function) {
  if (!wh_emu_here_.running) __real___assert_fail(condition, file, line, function);
  wh_emu_stop_thread(WH_EMU_ASSERT, file, line, "%s:%u: %s: Assertion `%s` failed", file, line, function, condition);
}
