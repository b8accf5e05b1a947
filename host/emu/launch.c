/* A launch from start to end. */
#include "emu/launch.h"

#include <pthread.h>
#include <stdio.h>

#include "emu/lines.h"
#include "emu/report.h"
#include "emu/settings.h"
#include "emu/signals.h"
#include "emu/watchdog.h"
#include "emu/workers.h"
#include "runtime/module/module.h"

enum {
  MOST_SHARED_BYTES = 64 << 10,
  /* Linux allows a process 65,530 mappings, and a fiber takes two. */
  MOST_FIBERS = 28000,
  MOST_THREADS = 16384, /* on all cores together */
};

static pthread_mutex_t device = PTHREAD_MUTEX_INITIALIZER;
wh_emu_job wh_emu_the_job;
thread_local wh_emu_status wh_emu_pending_error;

wh_emu_status wh_emu_last_error(void) {
  wh_emu_status error = wh_emu_pending_error;
  wh_emu_pending_error = WH_EMU_OK;
  return error;
}

static const char *why_not(const wh_emu_launch_ *launch) {
  wh_dim3 grid = launch->grid;
  wh_dim3 block = launch->block;
  if (wh_emu_here_.running) return "a kernel cannot launch another";
  if (!grid.x || !grid.y || !grid.z || !block.x || !block.y || !block.z) return "the grid or the block is empty";
  if (grid.x > INT32_MAX || grid.y > UINT16_MAX || grid.z > UINT16_MAX)
    return "a grid is at most 2^31-1 by 65,535 by 65,535";
  if ((double)block.x * block.y * block.z > (double)WH_EMU_MAX_BLOCK) return "a block has at most 1,024 threads";
  if (launch->shared_bytes > MOST_SHARED_BYTES) return "a block has at most 64 KiB of dynamic shared memory";
  return nullptr;
}

static void describe_job(wh_emu_job *job) {
  wh_dim3 grid = job->launch.grid;
  wh_dim3 block = job->launch.block;
  job->launches_of_seed = wh_emu_take_settings(&job->settings);
  job->serial++;
  job->block_count = (uint64_t)grid.x * grid.y * grid.z;
  job->block_threads = block.x * block.y * block.z;
  job->block_warps = (job->block_threads + job->settings.lanes - 1) / job->settings.lanes;
  job->resident_blocks = WH_EMU_RESIDENT / (job->block_warps * job->settings.lanes);
  unsigned most_cores = MOST_THREADS / job->block_threads;
  if (most_cores > WH_EMU_MAX_CORES) most_cores = WH_EMU_MAX_CORES;
  if (job->settings.cores > most_cores) job->settings.cores = most_cores;
  job->is_sanitized = wh_fibers_are_sanitized();
  job->status = WH_EMU_OK;
}

/* Seats keep their fibers, so launches of many shapes add up. */
static void trim_fibers(const wh_emu_job *job) {
  static unsigned earlier_threads;
  unsigned needed = WH_EMU_RESIDENT + (job->settings.seed ? 0 : job->settings.cores * job->block_threads);
  if (job->block_threads != earlier_threads && wh_fiber_count() + needed > MOST_FIBERS) wh_emu_clear_seats();
  earlier_threads = job->block_threads;
}

/* `known_as` names the kernel in findings. */
static wh_emu_status run(wh_emu_launch_ launch, const char *known_as, wh_emu_loops_ loops) {
  const char *refusal = why_not(&launch);
  if (refusal) {
    fprintf(stderr, "warpheap: emulator: %s\n", refusal);
    return wh_emu_pending_error = WH_EMU_BAD_LAUNCH;
  }
  wh_launch tagged = {.kernel = known_as};
  if (wh_runtime_prepare(&wh_this_module, &tagged) != WH_OK) return wh_emu_pending_error = WH_EMU_NO_MEMORY;
  wh_emu_seed(); /* a bad environment ends the process before the device is held */

  pthread_mutex_lock(&device);
  wh_emu_job *job = &wh_emu_the_job;
  job->launch = launch;
  job->loops = loops;
  job->tag = (unsigned)tagged.shared_bytes;
  describe_job(job);
  trim_fibers(job);
  wh_emu_take_signals();
  (job->settings.seed ? wh_emu_run_seeded : wh_emu_run_parallel)();
  int crash = wh_emu_return_signals();
  wh_emu_status status = job->status;
  if (status != WH_EMU_OK) {
    wh_emu_pending_error = status;
    wh_emu_print_failure();
    wh_emu_clear_seats();
  }
  pthread_mutex_unlock(&device);

  wh_runtime_report(&wh_this_module);
  if (crash) raise(crash);
  return status;
}

wh_emu_status wh_emu_start_(wh_emu_launch_ launch, wh_emu_loops_ loops) { return run(launch, launch.name, loops); }

typedef struct call {
  void (*kernel)(void *);
  void *argument;
} call;

static void call_once(const call *c) { c->kernel(c->argument); }
static void call_in_plane(void *argument) { WH_EMU_EACH_IN_PLANE_(call_once(argument)) }
static void call_in_lane(void *argument){WH_EMU_EACH_IN_LANE_(call_once(argument))}

wh_emu_status
    wh_emu_launch_named(const char *name, wh_dim3 grid, wh_dim3 block, void (*kernel)(void *), void *argument) {
  const char *known_as = name;
  if (!name && !wh_emu_here_.running && wh_heap_prepare() == WH_OK && ((const wh_heap *)wh_heap_symbol())->checks)
    known_as = wh_emu_symbol_at((uintptr_t)kernel);
  return run((wh_emu_launch_){name, grid, block, 0}, known_as,
             (wh_emu_loops_){call_in_plane, call_in_lane, &(call){kernel, argument}});
}

wh_emu_status wh_emu_launch(wh_dim3 grid, wh_dim3 block, void (*kernel)(void *), void *argument) {
  return wh_emu_launch_named(nullptr, grid, block, kernel, argument);
}

static void start_afresh_in_child(void) {
  pthread_mutex_init(&device, nullptr);
  wh_emu_forget_workers();
  wh_emu_forget_watches();
  wh_emu_release_timers(false);
}

__attribute__((constructor)) static void prepare_for_forks(void) {
  pthread_atfork(nullptr, nullptr, start_afresh_in_child);
}

/* Workers must not outlive a library's code. If a kernel is running, the process is ending. */
__attribute__((destructor(102))) static void shut_down(void) {
  if (pthread_mutex_trylock(&device) != 0) return;
  wh_emu_dismiss_workers();
  wh_emu_release_timers(true);
  wh_emu_clear_seats();
  pthread_mutex_unlock(&device);
}
