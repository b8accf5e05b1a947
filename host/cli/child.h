/* Runs the program as if nothing stood between it and its caller. */
#ifndef WH_CLI_CHILD_H
#define WH_CLI_CHILD_H

#include "cli/job.h"

/* Returns once the program, and every linked process that it started, has ended; `status` is then as from wait(). If it
 * cannot be started, this says why and returns false, with a shell's status for that. */
bool wh_run_child(char *const *command, const wh_job *job, int *status);

/* Ends this process as the program ended. */
[[noreturn]] void wh_end_like(int status);

#endif
