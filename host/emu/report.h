/* Ends launches, and words what went wrong. */
#ifndef WH_EMU_REPORT_H
#define WH_EMU_REPORT_H

#include "emu/machine.h"

/* Any worker. The first failure counts; every scheduler stops at its next round. Without a block, all are concerned. */
__attribute__((format(printf, 3, 4))) void wh_emu_fail(wh_emu_status status, const wh_emu_block *block,
                                                       const char *format, ...);

/* The same from the running thread. `place` and `line` are as in a request. */
[[noreturn]] __attribute__((format(printf, 4, 5))) void wh_emu_stop_thread(wh_emu_status status, const void *place,
                                                                           unsigned line, const char *format, ...);

/* From a scheduler, for a block in which no thread can run. */
void wh_emu_fail_stuck_block(const wh_emu_block *block);

/* From a scheduler. Threads have ended that a mask or a barrier waited for. Each place gets one warning. */
void wh_emu_report_absent_lanes(wh_emu_warp *warp, uint64_t members, uint64_t absent);
void wh_emu_report_absent_threads(const wh_emu_block *block);

/* When all workers have stopped. */
void wh_emu_print_failure(void);

/* From a signal handler or a sanitizer, as the process dies: the running thread and the seed. */
void wh_emu_print_last_words(const char *what, const void *address);

[[noreturn]] void wh_emu_refuse_on_host(unsigned request, const void *place);

#endif
