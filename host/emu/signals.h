/* The signals that the emulator handles while a kernel runs: crashes, and a timer that interrupts threads which reach
 * no scheduling point. */
#ifndef WH_EMU_SIGNALS_H
#define WH_EMU_SIGNALS_H

#include <signal.h>

/* On the launching thread, around a launch. Returns the signal of a crash that the program's own handler must still be
 * told of, or zero. */
void wh_emu_take_signals(void);
int wh_emu_return_signals(void);

/* On a new worker's thread. */
void wh_emu_admit_signals(unsigned worker);

/* On a worker's thread, around its time in a scheduler. */
void wh_emu_start_timer(unsigned worker);
void wh_emu_stop_timer(unsigned worker);

/* When no worker exists. A forked child has no timers to delete. */
void wh_emu_release_timers(bool exist);

/* Counts the rounds that this host thread has run. */
extern thread_local unsigned wh_emu_rounds;

#endif
