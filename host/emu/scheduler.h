/* Runs one launch. The caller holds the device, and has checked the shape. */
#ifndef WH_EMU_SCHEDULER_H
#define WH_EMU_SCHEDULER_H

#include <warpheap/emu_core.h>

typedef struct wh_emu_job {
  wh_dim3 grid, block;
  void (*kernel)(void *);
  void *argument;
  unsigned lanes, tag;
  uint64_t seed, launch_number;
} wh_emu_job;

wh_emu_status wh_emu_run(const wh_emu_job *job);

#endif
