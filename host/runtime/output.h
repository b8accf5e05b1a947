/* Files that are either whole or as they were, and their names. */
#ifndef WH_RUNTIME_OUTPUT_H
#define WH_RUNTIME_OUTPUT_H

#include <limits.h>
#include <stdio.h>

/* A plain file is written under a temporary name, and then renamed. A pipe or a device, such as /dev/stdout, is
 * written directly. */
typedef struct wh_output {
  FILE *stream;
  char path[PATH_MAX], temporary[PATH_MAX + 32];
} wh_output;

bool wh_is_stream(const char *path);
bool wh_are_one_file(const char *path, const char *other);

/* Those that return false have said why. */
bool wh_open_output(wh_output *out, const char *path);
bool wh_finish_output(wh_output *out, bool was_written);
void wh_discard_output(wh_output *out);

/* Whether a file could be written there now. */
bool wh_can_write(const char *path);

/* The rank that an MPI launcher or Slurm gave this process, or -1. */
long wh_own_rank(void);

/* Replaces %p with `pid`, %h with this host's name, %r with `rank` or 0, and %% with %. */
bool wh_expand_name(char path[PATH_MAX], const char *name, long pid, long rank);

#endif
