/* The host threads that run blocks. They stay from one launch to the next. */
#ifndef WH_EMU_WORKERS_H
#define WH_EMU_WORKERS_H

/* Has a worker call `work` once more, and releases memory to it. Returns false if its thread cannot be created.
 * Worker 0, which launches, has no task: it returns from wh_emu_await_call. */
bool wh_emu_call_worker(unsigned worker, void (*work)(unsigned worker));
void wh_emu_await_call(void);

/* Between launches. */
void wh_emu_dismiss_workers(void);

/* In a forked child, which has none of the threads. */
void wh_emu_forget_workers(void);

#endif
