/* The warp emulator in plain C. <warpheap/emu.h> puts the CUDA dialect on top. */
#ifndef WARPHEAP_EMU_CORE_H
#define WARPHEAP_EMU_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct wh_dim3 {
  unsigned x, y, z;
} wh_dim3;

typedef enum wh_emu_status {
  WH_EMU_OK,
  WH_EMU_BAD_LAUNCH, /* an empty grid, over 1,024 threads in a block, or a launch from a kernel */
  WH_EMU_NO_MEMORY,
  WH_EMU_DEADLOCK,
  WH_EMU_BAD_MASK, /* a collective's mask leaves out its caller, or a shuffle's width is no power of two */
  WH_EMU_TRAP,
  WH_EMU_BAD_BARRIER, /* a block's threads wait at different barriers */
  WH_EMU_ASSERT,
  WH_EMU_CRASH,
  WH_EMU_BAD_VALUE, /* in a call of cudaMemcpy or its kin */
} wh_emu_status;

/* ---- On the host. Launches from several threads run one after another. ---- */

/* 32 (the default) or 64; returns false for anything else. */
bool wh_emu_set_lanes(unsigned lanes);

/* With seed 0 (the default), blocks run on all cores, and lanes reconverge whenever they can. Any other seed runs one
 * thread at a time, and stalls warps and splits their lanes at random; the same seed and the same launches then give
 * the same run. WARPHEAP_EMU_SEED overrides this call. */
void wh_emu_set_seed(uint64_t seed);

/* How many cores seed 0 uses; zero, the default, means all. With one it replays, unless blocks wait for each other. */
void wh_emu_set_cores(unsigned cores);

/* Whether a launch fails, instead of warning, when threads end while a barrier or a mask waits for them. */
void wh_emu_set_strict(bool is_strict);

/* As they are now, with the environment taken into account. */
uint64_t wh_emu_seed(void);
unsigned wh_emu_lanes(void);

/* Runs `kernel(argument)` once per thread, and returns when all have ended. A failure is explained on stderr. */
wh_emu_status wh_emu_launch(wh_dim3 grid, wh_dim3 block, void (*kernel)(void *), void *argument);

/* The same, with the name that findings give the kernel. The text must stay as it is. */
wh_emu_status wh_emu_launch_named(const char *name, wh_dim3 grid, wh_dim3 block, void (*kernel)(void *),
                                  void *argument);

/* This thread's last failed launch, or WH_EMU_OK; reading it clears it. */
wh_emu_status wh_emu_last_error(void);

/* ---- In a kernel. Masks have one bit per lane; lanes that have ended are not waited for. ---- */

typedef struct wh_emu_thread {
  wh_dim3 thread_index, block_index, block_size, grid_size;
  unsigned lane, warp_size;
  unsigned warp;   /* counted through the whole grid */
  unsigned kernel; /* tells kernels apart while the heap is checked */
} wh_emu_thread;

/* NULL outside a kernel. */
const wh_emu_thread *wh_emu_self(void);

/* Other threads run only at these calls and the ones below. */
void wh_emu_yield(void);
void wh_emu_sleep(unsigned nanoseconds);

/* Ends the launch. */
__attribute__((noreturn)) void wh_emu_trap(void);

/* The lanes that reach this call, from the same place, at the same time. */
uint64_t wh_emu_active_lanes(void);

void wh_emu_sync_lanes(uint64_t mask);
uint64_t wh_emu_ballot(uint64_t mask, bool vote);
uint64_t wh_emu_shuffle(uint64_t mask, uint64_t value, unsigned from);
uint64_t wh_emu_match(uint64_t mask, uint64_t value); /* the lanes with this lane's value */
uint64_t wh_emu_sum(uint64_t mask, uint64_t value);
uint64_t wh_emu_greatest(uint64_t mask, uint64_t value);
void wh_emu_sync_block(void);

#ifdef __cplusplus
}
#endif

#endif
