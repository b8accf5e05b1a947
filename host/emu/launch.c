/* The emulator's host calls. */
#include <pthread.h>
#include <stdio.h>

#include "emu/lines.h"
#include "emu/machine.h"
#include "emu/scheduler.h"
#include "runtime/module/module.h"

static pthread_mutex_t device = PTHREAD_MUTEX_INITIALIZER;
static wh_emu_job settings = {.lanes = 32};
static _Thread_local wh_emu_status last_error;

bool wh_emu_set_lanes(unsigned lanes) {
  if (lanes != 32 && lanes != 64) return false;
  pthread_mutex_lock(&device);
  settings.lanes = lanes;
  pthread_mutex_unlock(&device);
  return true;
}

void wh_emu_set_seed(uint64_t seed) {
  pthread_mutex_lock(&device);
  settings.seed = seed;
  settings.launch_number = 0;
  pthread_mutex_unlock(&device);
}

wh_emu_status wh_emu_last_error(void) {
  wh_emu_status error = last_error;
  last_error = WH_EMU_OK;
  return error;
}

static const char *why_not(wh_dim3 grid, wh_dim3 block) {
  if (wh_emu_running) return "a kernel cannot launch another";
  if (!grid.x || !grid.y || !grid.z || !block.x || !block.y || !block.z) return "the grid or the block is empty";
  if (grid.x > INT32_MAX || grid.y > UINT16_MAX || grid.z > UINT16_MAX)
    return "a grid is at most 2^31-1 by 65,535 by 65,535";
  if ((double)block.x * block.y * block.z > WH_EMU_MAX_BLOCK) return "a block has at most 1,024 threads";
  return NULL;
}

wh_emu_status wh_emu_launch(wh_dim3 grid, wh_dim3 block, void (*kernel)(void *), void *argument) {
  return wh_emu_launch_named(NULL, grid, block, kernel, argument);
}

wh_emu_status wh_emu_launch_named(const char *name, wh_dim3 grid, wh_dim3 block, void (*kernel)(void *),
                                  void *argument) {
  const char *refusal = why_not(grid, block);
  if (refusal) {
    fprintf(stderr, "warpheap: emulator: %s\n", refusal);
    return last_error = WH_EMU_BAD_LAUNCH;
  }
  if (wh_heap_prepare() != WH_OK) return last_error = WH_EMU_NO_MEMORY;
  wh_launch launch = {name, 0, 0};
  if (((const wh_heap *)wh_heap_symbol())->checks) {
    if (!name) launch.kernel = wh_emu_symbol_at((uintptr_t)kernel);
    wh_runtime_prepare(&wh_this_module, &launch);
  }
  pthread_mutex_lock(&device);
  settings.tag = (unsigned)launch.shared_bytes;
  settings.grid = grid;
  settings.block = block;
  settings.kernel = kernel;
  settings.argument = argument;
  settings.launch_number++;
  wh_emu_status status = wh_emu_run(&settings);
  pthread_mutex_unlock(&device);
  wh_runtime_report(&wh_this_module);
  if (status != WH_EMU_OK) last_error = status;
  return status;
}
