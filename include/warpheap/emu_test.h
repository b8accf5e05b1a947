/* Tests of kernels on the emulator, for any framework. <warpheap/emu_cmocka.h> binds them to cmocka.
 * Linking these calls makes `full` the default level. Each explains on stderr why it returns false. */
#ifndef WARPHEAP_EMU_TEST_H
#define WARPHEAP_EMU_TEST_H

#include <warpheap/emu.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Starts run number `run` of a test, on an empty heap, with no error and no finding. With no `seeds` there is one run,
 * with seed 0; otherwise the seeds go from 1. WARPHEAP_EMU_SEED makes one run with that seed. Returns false, in
 * silence, after the last run. */
bool wh_test_begin(unsigned run, unsigned seeds);

/* Whether no launch has failed, no finding is unexpected, and no block has leaked. */
bool wh_test_end(void);

/* Prints the seed of a run that has begun and not passed, and goes back to seed 0. */
void wh_test_clean_up(void);

bool wh_test_has_no_leaks(void);

/* Whether the run has a new finding of a kind that `warpheap run --json` names, such as "double-free". That kind is
 * then expected for the rest of the run. */
bool wh_test_has_finding(const char *kind);

#ifdef __cplusplus
}
#endif

#endif
