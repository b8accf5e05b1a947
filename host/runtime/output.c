#include "runtime/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "runtime/text.h"

static bool explain(const char *path) {
  wh_say("cannot write %s: %s", path, strerror(errno));
  return false;
}

/* /dev/stdout is a link too, which may lead to a file that holds the program's output. */
bool wh_is_stream(const char *path) {
  struct stat facts;
  return stat(path, &facts) == 0 &&
         (!S_ISREG(facts.st_mode) || strncmp(path, "/dev/std", 8) == 0 || strncmp(path, "/dev/fd/", 8) == 0);
}

bool wh_are_one_file(const char *path, const char *other) {
  struct stat a;
  struct stat b;
  return stat(path, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

bool wh_open_output(wh_output *out, const char *path) {
  *out = (wh_output){};
  if (wh_is_stream(path) || !realpath(path, out->path)) snprintf(out->path, sizeof out->path, "%s", path);
  /* Processes on several hosts may share a folder, a name and a process id. */
  unsigned chance = 0;
  if (getrandom(&chance, sizeof chance, 0) < 0) return explain(path);
  if (!wh_is_stream(path)) snprintf(out->temporary, sizeof out->temporary, "%s.%08x.part", out->path, chance);
  out->stream = *out->temporary && *path ? fopen(out->temporary, "wxe") : fopen(path, "ae");
  return out->stream || explain(path);
}

void wh_discard_output(wh_output *out) {
  if (out->stream) fclose(out->stream);
  if (*out->temporary) unlink(out->temporary);
  out->stream = nullptr;
}

bool wh_finish_output(wh_output *out, bool was_written) {
  was_written = was_written && fflush(out->stream) == 0 && !ferror(out->stream) &&
                (!*out->temporary || (fsync(fileno(out->stream)) == 0 && rename(out->temporary, out->path) == 0));
  if (!was_written) explain(out->path);
  wh_discard_output(out);
  return was_written;
}

bool wh_can_write(const char *path) {
  struct stat facts;
  if (stat(path, &facts) == 0 && S_ISFIFO(facts.st_mode)) return true; /* closing it would end its reader */
  wh_output out;
  bool can = wh_open_output(&out, path);
  wh_discard_output(&out);
  return can;
}

long wh_own_rank(void) {
  static const char *const variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"};
  for (size_t n = 0; n < sizeof variables / sizeof *variables; n++) {
    const char *rank = getenv(variables[n]);
    if (rank) return strtol(rank, nullptr, 10);
  }
  return -1;
}

bool wh_expand_name(char path[PATH_MAX], const char *name, long pid, long rank) {
  size_t length = 0;
  *path = '\0';
  for (const char *at = name; *at && length < PATH_MAX; at++) {
    char piece[HOST_NAME_MAX + 1] = {*at};
    bool is_code = *at == '%';
    at += is_code;
    if (is_code && (!*at || !strchr("phr%", *at))) {
      wh_say("cannot expand the name %s: it may have %%p, %%h, %%r and %%%%.", name);
      return false;
    }
    if (is_code && *at == 'h') gethostname(piece, sizeof piece - 1);
    if (is_code && (*at == 'p' || *at == 'r'))
      snprintf(piece, sizeof piece, "%ld", *at == 'p' ? pid : rank < 0 ? 0 : rank);
    length += (size_t)snprintf(path + length, PATH_MAX - length, "%s", piece);
  }
  errno = ENAMETOOLONG;
  return length < PATH_MAX || explain(name);
}
