/* Where lanes and warps wait for each other. The last to arrive computes everyone's result. */
#include <stddef.h>

#include "emu/machine.h"

static uint64_t result_for(const wh_emu_lane *lane, uint64_t members, uint64_t combined) {
  if (lane->operation == WH_EMU_SHUFFLE) {
    /* As on a GPU, a lane that takes no part gives an undefined value. */
    return members >> lane->from & 1 ? lane->warp->lanes[lane->from].value : 0xcdcdcdcdcdcdcdcd;
  }
  if (lane->operation != WH_EMU_MATCH) return combined;
  uint64_t same = 0;
  for (; members; members &= members - 1) {
    if (wh_emu_first(lane->warp, members)->value == lane->value) same |= members & -members;
  }
  return same;
}

static uint64_t combine(uint64_t so_far, const wh_emu_lane *lane) {
  if (lane->operation == WH_EMU_SUM) return so_far + lane->value;
  if (lane->operation == WH_EMU_GREATEST) return lane->value > so_far ? lane->value : so_far;
  return lane->value ? so_far | wh_emu_bit(lane) : so_far;
}

static bool try_to_complete(const wh_emu_lane *lane) {
  wh_emu_warp *warp = lane->warp;
  uint64_t members = lane->mask & warp->live;
  if (members & ~warp->in_collective) return false;
  uint64_t combined = 0;
  for (uint64_t left = members; left; left &= left - 1) {
    const wh_emu_lane *other = wh_emu_first(warp, left);
    if ((other->mask & warp->live) != members || other->operation != lane->operation) return false;
    combined = combine(combined, other);
  }
  for (uint64_t left = members; left; left &= left - 1) {
    wh_emu_lane *other = wh_emu_first(warp, left);
    other->result = result_for(other, members, combined);
  }
  warp->in_collective &= ~members;
  wh_emu_make_ready(warp, members);
  return true;
}

static uint64_t join(wh_emu_operation operation, uint64_t mask, uint64_t value, const void *place) {
  wh_emu_lane *lane = wh_emu_running;
  lane->place = place;
  if (!(mask & wh_emu_bit(lane))) wh_emu_fail(WH_EMU_BAD_MASK, "a collective's mask leaves out the calling lane");
  lane->operation = operation;
  lane->mask = mask;
  lane->value = value;
  lane->warp->ready &= ~wh_emu_bit(lane);
  lane->warp->in_collective |= wh_emu_bit(lane);
  if (!try_to_complete(lane)) wh_fiber_suspend(false);
  return lane->result;
}

void wh_emu_sync_lanes(uint64_t mask) { join(WH_EMU_SYNC, mask, 0, __builtin_return_address(0)); }

uint64_t wh_emu_ballot(uint64_t mask, bool vote) {
  return join(WH_EMU_BALLOT, mask, vote, __builtin_return_address(0));
}

uint64_t wh_emu_shuffle(uint64_t mask, uint64_t value, unsigned from) {
  wh_emu_running->from = from % wh_emu_running->thread.warp_size;
  return join(WH_EMU_SHUFFLE, mask, value, __builtin_return_address(0));
}

uint64_t wh_emu_match(uint64_t mask, uint64_t value) {
  return join(WH_EMU_MATCH, mask, value, __builtin_return_address(0));
}

uint64_t wh_emu_sum(uint64_t mask, uint64_t value) {
  return join(WH_EMU_SUM, mask, value, __builtin_return_address(0));
}

uint64_t wh_emu_greatest(uint64_t mask, uint64_t value) {
  return join(WH_EMU_GREATEST, mask, value, __builtin_return_address(0));
}

/* The scheduler decides when gathered lanes go on, and with whom. */
uint64_t wh_emu_active_lanes(void) {
  wh_emu_lane *lane = wh_emu_running;
  lane->place = __builtin_return_address(0);
  lane->warp->ready &= ~wh_emu_bit(lane);
  lane->warp->gathering |= wh_emu_bit(lane);
  wh_fiber_suspend(false);
  return lane->result;
}

static void open_barrier_if_due(wh_emu_block *block) {
  if (block->threads_at_barrier != block->live_threads) return;
  block->threads_at_barrier = 0;
  for (wh_emu_warp *warp = block->warps; warp < block->warps + block->warp_count; warp++) {
    wh_emu_make_ready(warp, warp->at_barrier);
    warp->at_barrier = 0;
  }
}

void wh_emu_sync_block(void) {
  wh_emu_lane *lane = wh_emu_running;
  lane->place = __builtin_return_address(0);
  lane->warp->ready &= ~wh_emu_bit(lane);
  lane->warp->at_barrier |= wh_emu_bit(lane);
  lane->warp->block->threads_at_barrier++;
  open_barrier_if_due(lane->warp->block);
  wh_fiber_suspend(false);
}

void wh_emu_after_exit(wh_emu_warp *warp) {
  for (uint64_t left = warp->in_collective; left; left &= (left - 1) & warp->in_collective) {
    try_to_complete(wh_emu_first(warp, left));
  }
  if (warp->block->threads_at_barrier) open_barrier_if_due(warp->block);
}
