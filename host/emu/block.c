/* Gives a block's threads their fibers, and switches between them. */
#include <stdlib.h>
#include <sys/mman.h>

#include "emu/machine.h"
#include "emu/report.h"
#include "emu/signals.h"

/* With seed 0, a thread gives way after this many atomics, or this many that only read. */
enum { CALM_STEPS = 256, CALM_POLLS = 8 };

WH_EMU_PER_CORE_ wh_dim3 threadIdx, blockIdx, blockDim, gridDim;
WH_EMU_PER_CORE_ int warpSize;
WH_EMU_PER_CORE_ wh_emu_core_ wh_emu_here_;

wh_emu_block *wh_emu_seats[WH_EMU_SEATS];

thread_local wh_emu_block *wh_emu_entered;

/* Of the thread that last found its steps used up in a plain loop. */
static thread_local uint64_t last_weary;

static void rest(void) {
  wh_emu_here_.steps_left = wh_emu_here_.is_seeded ? 0 : CALM_STEPS;
  wh_emu_here_.polls_left = wh_emu_here_.is_seeded ? 0 : CALM_POLLS;
}

static wh_emu_lane *host_of(wh_emu_block *block) { return &block->lanes[WH_EMU_HOST]; }
static wh_fiber *fiber_of(const wh_emu_lane *lane) { return &wh_emu_annex_of(wh_emu_entered, lane)->fiber; }

/* Sanitizers must not see the frames of two fibers as one call. */
static inline wh_emu_lane *pass_on(wh_emu_lane *lane) {
  char *link = lane->next;
  wh_emu_lane *next = (wh_emu_lane *)(link - ((uintptr_t)link & WH_EMU_WITH_CARE_));
  if (!wh_emu_the_job.is_sanitized) return wh_emu_pass_on_(lane, next);
  wh_fiber *host = fiber_of(host_of(wh_emu_entered));
  wh_fiber_depart(fiber_of(lane), fiber_of(next), host);
  lane = wh_emu_pass_on_(lane, next);
  wh_fiber_arrive(fiber_of(lane), host);
  return lane;
}

wh_emu_lane *wh_emu_request_with_care_(unsigned request, const void *place, uint64_t mask, uint64_t value,
                                       unsigned source) {
  wh_emu_lane *lane = wh_emu_here_.running;
  if (!lane) wh_emu_refuse_on_host(request, place);
  wh_emu_note_(lane, request, place, mask, value, source);
  return pass_on(lane);
}

/* Many short threads use the steps up together, which is no reason to leave the plain loop. */
void wh_emu_give_way_(unsigned request, const void *place, uint64_t value) {
  if (request % WH_EMU_WHOLE_WARP_ == WH_EMU_POLL_) {
    wh_emu_here_.polls_left = wh_emu_here_.is_seeded ? 0 : CALM_POLLS;
  } else {
    wh_emu_here_.steps_left = wh_emu_here_.is_seeded ? 0 : CALM_STEPS;
  }
  if (!wh_emu_here_.running) return;
  if (wh_emu_here_.row_end) {
    uint64_t earlier = last_weary;
    last_weary = wh_emu_entered->number * WH_EMU_MAX_BLOCK + wh_emu_thread_number_() + 1;
    if (earlier != last_weary) return;
  }
  wh_emu_request_(request, place, 0, value, 0);
}

static wh_dim3 index_after(wh_dim3 index, wh_dim3 shape) {
  if (++index.x < shape.x) return index;
  return ++index.y < shape.y ? (wh_dim3){0, index.y, index.z} : (wh_dim3){0, 0, index.z + 1};
}

static bool go_to_next_plane(void) {
  wh_emu_block *block = wh_emu_entered;
  if (threadIdx.z + 1 < blockDim.z) {
    threadIdx = (wh_dim3){0, 0, threadIdx.z + 1};
    return true;
  }
  if (block->number + 1 == block->end || wh_emu_has_failed()) return false;
  block->number++;
  blockIdx = index_after(blockIdx, gridDim);
  wh_emu_here_.first_warp += wh_emu_the_job.block_warps;
  threadIdx = (wh_dim3){0, 0, 0};
  return true;
}

/* A fiber whose thread has ended waits for one of a later block, or of a later launch. */
static void run_threads(wh_emu_lane *, wh_emu_lane *lane) {
  wh_fiber_arrive(nullptr, fiber_of(host_of(wh_emu_entered)));
  wh_emu_here_.running = lane;
  threadIdx = lane->index;
  for (;;) {
    const wh_emu_loops_ *loops = &wh_emu_the_job.loops;
    if (!wh_emu_here_.row_end) {
      loops->in_lane(loops->argument);
      continue;
    }
    do {
      loops->in_plane(loops->argument);
    } while (wh_emu_here_.row_end && go_to_next_plane());
    wh_emu_request_(WH_EMU_END_, nullptr, 0, 0, 0);
  }
}

static bool give_fiber(wh_emu_block *block, unsigned lane) {
  if (wh_fiber_create(&block->annexes[lane].fiber, &block->lanes[lane].context, (void (*)(void))run_threads))
    return true;
  wh_emu_fail(WH_EMU_NO_MEMORY, nullptr, "no memory for the threads' stacks");
  return false;
}

static bool give_shared_memory(wh_emu_block *block, size_t bytes) {
  if (block->shared_bytes == bytes) return true;
  free(block->dynamic_shared);
  block->dynamic_shared = nullptr;
  block->shared_bytes = !bytes || posix_memalign(&block->dynamic_shared, 128, bytes) != 0 ? 0 : bytes;
  return block->shared_bytes == bytes;
}

wh_emu_block *wh_emu_take_seat(unsigned seat) {
  wh_emu_block *block = wh_emu_seats[seat];
  if (!block) {
    block = mmap(nullptr, sizeof *block, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    block = wh_emu_seats[seat] = block == MAP_FAILED ? nullptr : block;
  }
  if (!block || !give_shared_memory(block, wh_emu_the_job.launch.shared_bytes)) {
    wh_emu_fail(WH_EMU_NO_MEMORY, nullptr, "no memory for a block");
    return nullptr;
  }
  block->seat = seat;
  block->number = block->end = 0;
  return block;
}

void wh_emu_clear_seats(void) {
  for (wh_emu_block **seat = wh_emu_seats; seat < wh_emu_seats + WH_EMU_SEATS; seat++) {
    wh_emu_block *block = *seat;
    if (!block) continue;
    for (unsigned n = 0; n < block->used_lanes; n++)
      wh_fiber_destroy(&block->annexes[n].fiber, &block->lanes[n].context);
    wh_fiber_destroy(&block->annexes[WH_EMU_RUNNER].fiber, &block->lanes[WH_EMU_RUNNER].context);
    free(block->dynamic_shared);
    munmap(block, sizeof *block);
    *seat = nullptr;
  }
}

/* Fibers that wait for a thread may hold the addresses of another host thread's variables. */
static void adopt(wh_emu_block *block) {
  block->host_thread = &wh_emu_here_;
  for (unsigned n = 0; n <= block->used_lanes; n++) {
    unsigned lane = n < block->used_lanes ? n : WH_EMU_RUNNER;
    wh_fiber_restart(&block->annexes[lane].fiber, &block->lanes[lane].context, (void (*)(void))run_threads);
  }
}

void wh_emu_enter_block(wh_emu_block *block) {
  if (block->host_thread != &wh_emu_here_) adopt(block);
  const wh_emu_job *job = &wh_emu_the_job;
  wh_emu_entered = block;
  blockIdx = block->index;
  blockDim = job->launch.block;
  gridDim = job->launch.grid;
  warpSize = (int)job->settings.lanes;
  wh_emu_here_ = (wh_emu_core_){.is_seeded = job->settings.seed != 0,
                                .first_warp = (unsigned)block->number * job->block_warps,
                                .spread = job->settings.seed ? 0 : block->seat * 37,
                                .kernel = job->tag,
                                .launch = job->serial,
                                .dynamic_shared = block->dynamic_shared};
  last_weary = 0;
  rest();
}

static void locate(wh_emu_block *block) {
  wh_dim3 grid = wh_emu_the_job.launch.grid;
  uint64_t n = block->number;
  block->index =
      n < grid.x ? (wh_dim3){(unsigned)n, 0, 0}
                 : (wh_dim3){(unsigned)(n % grid.x), (unsigned)(n / grid.x % grid.y), (unsigned)(n / grid.x / grid.y)};
}

static uint64_t lowest_lanes(unsigned count) { return count < 64 ? ((uint64_t)1 << count) - 1 : UINT64_MAX; }

static bool prepare_lanes(wh_emu_block *block) {
  const wh_emu_job *job = &wh_emu_the_job;
  if (block->prepared_for == job->serial) return true;
  for (; block->used_lanes < job->block_threads; block->used_lanes++) {
    if (!give_fiber(block, block->used_lanes)) return false;
  }
  block->prepared_for = job->serial;
  wh_dim3 index = {0, 0, 0};
  for (unsigned n = 0; n < job->block_threads; n++, index = index_after(index, job->launch.block))
    block->lanes[n].index = index;
  unsigned lanes = job->settings.lanes;
  for (unsigned n = 0, left = job->block_threads; n < job->block_warps; n++, left -= lanes) {
    block->warps[n] = (wh_emu_warp){.lanes = &block->lanes[(size_t)n * lanes],
                                    .block = block,
                                    .launched = lowest_lanes(left < lanes ? left : lanes)};
  }
  return true;
}

/* The threads before `first` have ended. */
static bool start_from(wh_emu_block *block, unsigned first) {
  const wh_emu_job *job = &wh_emu_the_job;
  if (!prepare_lanes(block)) return false;
  block->live_threads = job->block_threads - first;
  block->has_moved = true;
  for (unsigned n = 0, start = 0; n < job->block_warps; n++, start += job->settings.lanes) {
    wh_emu_warp *warp = &block->warps[n];
    warp->live = warp->ready = warp->launched & ~lowest_lanes(first > start ? first - start : 0);
  }
  return true;
}

void wh_emu_start_block(wh_emu_block *block) {
  locate(block);
  start_from(block, 0);
}

static inline void run_from(wh_emu_block *block, wh_emu_lane *first) {
  host_of(block)->next = (char *)first;
  wh_emu_rounds++;
  pass_on(host_of(block));
  wh_emu_here_.running = nullptr;
  block->has_moved |= wh_emu_here_.has_changed_memory;
  wh_emu_here_.has_changed_memory = false;
}

bool wh_emu_run_straight(wh_emu_block *block) {
  wh_emu_lane *runner = &block->lanes[WH_EMU_RUNNER];
  if (!block->annexes[WH_EMU_RUNNER].fiber.stack && !give_fiber(block, WH_EMU_RUNNER)) return true;
  locate(block);
  wh_emu_enter_block(block);
  runner->next = (char *)host_of(block) + WH_EMU_WITH_CARE_;
  runner->index = (wh_dim3){0, 0, 0};
  wh_emu_here_.row_end = blockDim.x;
  run_from(block, runner);
  wh_emu_here_.row_end = 0;
  if (wh_emu_operation_of(runner) == WH_EMU_END_) return true;

  /* The thread keeps the fiber that it runs on. */
  block->index = blockIdx;
  unsigned number = wh_emu_thread_number_();
  if (!start_from(block, number)) return true;
  wh_emu_warp *warp = &block->warps[number / (unsigned)warpSize];
  wh_emu_lane *own = &block->lanes[number];
  wh_emu_lane parked = *own;
  *own = *runner;
  *WH_EMU_OPERANDS_(own) = *WH_EMU_OPERANDS_(runner);
  own->index = parked.index;
  own->next = parked.next;
  runner->context = parked.context;
  wh_fiber fiber = *fiber_of(own);
  *fiber_of(own) = *fiber_of(runner);
  *fiber_of(runner) = fiber;
  wh_emu_settle(warp, (uint64_t)1 << number % (unsigned)warpSize);
  return false;
}

static wh_emu_lane *link_after(wh_emu_lane *last, wh_emu_lane *lane) {
  last->next = (char *)lane + (wh_emu_the_job.is_sanitized ? WH_EMU_WITH_CARE_ : 0);
  return lane;
}

void wh_emu_run_round(wh_emu_warp *warp, uint64_t lanes, unsigned first) {
  wh_emu_block *block = warp->block;
  uint64_t later = lanes >> first << first;
  if (first || lanes != warp->linked) {
    wh_emu_lane *last = host_of(block);
    for (uint64_t left = later; left; left &= left - 1) last = link_after(last, wh_emu_first(warp, left));
    for (uint64_t left = lanes & ~later; left; left &= left - 1) last = link_after(last, wh_emu_first(warp, left));
    link_after(last, host_of(block));
    warp->linked = first ? 0 : lanes;
  }
  block->steps += wh_emu_count(lanes);
  run_from(block, wh_emu_first(warp, later ? later : lanes));
  wh_emu_settle(warp, lanes);
}
