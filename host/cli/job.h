/* A job is a folder in shared memory, with a journal for each device of each process. */
#ifndef WH_CLI_JOB_H
#define WH_CLI_JOB_H

#include "findings/findings.h"
#include "profile/profile.h"

typedef struct wh_job {
  char folder[64];
  int lock;
  size_t processes;  /* that are linked with warpheap */
  size_t unreadable; /* journals */
  size_t count;
  wh_journal **journals;
  wh_report *reports;
} wh_job;

/* Those that return false have said why. */
bool wh_create_job(wh_job *job, const char *suppressions, size_t length);
void wh_remove_job(const wh_job *job);

/* The job of a `warpheap run`, or of one of its processes; or with zero, this user's only one. */
bool wh_find_job(wh_job *job, long pid);

bool wh_job_is_running(const wh_job *job);

/* With `refresh`, it first asks the processes for a snapshot, and gives them a few seconds. */
void wh_read_job(wh_job *job, bool refresh);
void wh_close_job(wh_job *job);

bool wh_job_has_findings(const wh_job *job);

/* The last profiles of its processes, merged; an empty one if there are none. */
wh_profile *wh_job_profile(const wh_job *job);

/* Merges those whose `name` expands alike. */
bool wh_save_job_profiles(const wh_job *job, const char *name);

/* job_json.c. `status` is the program's, as from wait(), or NULL while it runs. */
bool wh_write_json(FILE *stream, const wh_job *job, const int *status);

#endif
