#include "cli/job.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "runtime/output.h"
#include "runtime/text.h"

/* A GPU can map shared memory, but not a file on a disk. */
#define FOLDER_PREFIX "/dev/shm/warpheap-job-"
#define FOLDER_SUFFIX "[0-9]*-??????"

static glob_t files_like(const char *folder, const char *name) {
  char pattern[PATH_MAX];
  glob_t found = {};
  snprintf(pattern, sizeof pattern, "%s%s", folder, name);
  glob(pattern, 0, nullptr, &found);
  return found;
}

static size_t count_like(const char *folder, const char *name) {
  glob_t found = files_like(folder, name);
  size_t count = found.gl_pathc;
  globfree(&found);
  return count;
}

static bool is_locked(const char *path) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  bool locked = file >= 0 && flock(file, LOCK_EX | LOCK_NB) != 0;
  if (file >= 0) close(file);
  return locked;
}

static bool is_own_folder(const char *path, struct stat *facts) {
  return lstat(path, facts) == 0 && S_ISDIR(facts->st_mode) && facts->st_uid == geteuid();
}

static void remove_folder(const char *folder) {
  glob_t files = files_like(folder, "/*");
  for (size_t n = 0; n < files.gl_pathc; n++) unlink(files.gl_pathv[n]);
  globfree(&files);
  rmdir(folder);
}

/* A command locks its folder. One that was killed leaves it behind, where it holds memory. */
static void remove_abandoned_jobs(void) {
  enum { SECONDS_TO_LOCK = 60 };
  glob_t folders = files_like(FOLDER_PREFIX, FOLDER_SUFFIX);
  for (size_t n = 0; n < folders.gl_pathc; n++) {
    struct stat facts;
    const char *folder = folders.gl_pathv[n];
    if (is_own_folder(folder, &facts) && facts.st_mtime + SECONDS_TO_LOCK < time(nullptr) && !is_locked(folder))
      remove_folder(folder);
  }
  globfree(&folders);
}

bool wh_create_job(wh_job *job, const char *suppressions, size_t length) {
  *job = (wh_job){};
  snprintf(job->folder, sizeof job->folder, FOLDER_PREFIX "%d-XXXXXX", (int)getpid());
  remove_abandoned_jobs();
  bool made = mkdtemp(job->folder) != nullptr;
  job->lock = made ? open(job->folder, O_RDONLY | O_CLOEXEC) : -1;
  made = job->lock >= 0 && flock(job->lock, LOCK_SH) == 0;
  if (made && suppressions) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/" WH_JOURNAL_SUPPRESSIONS, job->folder);
    FILE *copy = fopen(path, "we");
    made = copy && (fwrite(suppressions, 1, length, copy) == length) + (fclose(copy) == 0) == 2;
  }
  if (made) return true;
  wh_say("cannot create %s: %s", job->folder, strerror(errno));
  wh_remove_job(job);
  return false;
}

void wh_remove_job(const wh_job *job) {
  remove_folder(job->folder);
  if (job->lock >= 0) close(job->lock);
}

bool wh_find_job(wh_job *job, long pid) {
  *job = (wh_job){};
  glob_t folders = files_like(FOLDER_PREFIX, FOLDER_SUFFIX);
  char signed_in[64];
  unsigned matches = 0;
  snprintf(signed_in, sizeof signed_in, "/%ld[.-]*", pid);
  for (size_t n = 0; n < folders.gl_pathc; n++) {
    const char *folder = folders.gl_pathv[n];
    long command = strtol(folder + strlen(FOLDER_PREFIX), nullptr, 10);
    struct stat facts;
    if (!is_own_folder(folder, &facts) || !is_locked(folder)) continue;
    if (pid && pid != command && !count_like(folder, signed_in)) continue;
    snprintf(job->folder, sizeof job->folder, "%s", folder);
    matches++;
  }
  globfree(&folders);
  if (matches > 1) wh_say("%u jobs are running. Name one by a process id.", matches);
  if (!matches && pid) wh_say("process %ld is not one of yours that runs under `warpheap run`.", pid);
  if (!matches && !pid) wh_say("none of your jobs runs under `warpheap run`.");
  return matches == 1;
}

bool wh_job_is_running(const wh_job *job) {
  glob_t files = files_like(job->folder, "/*.process");
  bool running = false;
  for (size_t n = 0; n < files.gl_pathc && !running; n++) running = is_locked(files.gl_pathv[n]);
  globfree(&files);
  return running;
}

static wh_journal *map_journal(const char *path) {
  int file = open(path, O_RDWR | O_CLOEXEC);
  struct stat facts;
  wh_journal *journal = MAP_FAILED;
  if (file >= 0 && fstat(file, &facts) == 0 && (size_t)facts.st_size >= WH_JOURNAL_BYTES)
    journal = mmap(nullptr, WH_JOURNAL_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  if (file >= 0) close(file);
  if (journal != MAP_FAILED && journal->format == WH_JOURNAL_FORMAT && journal->level <= WH_FULL) return journal;
  if (journal != MAP_FAILED) munmap(journal, WH_JOURNAL_BYTES);
  wh_say("cannot read the findings of process %ld: /dev/shm was full, or it has another release of warpheap.",
         strtol(strrchr(path, '/') + 1, nullptr, 10));
  return nullptr;
}

static void await_snapshots(const wh_job *job) {
  enum { WAITS = 500, MICROSECONDS = 10000 };
  for (size_t n = 0; n < job->count; n++) __atomic_fetch_add(&job->journals[n]->requests, 1, __ATOMIC_RELAXED);
  unsigned waits = 0;
  for (size_t n = 0; n < job->count; n++) {
    const wh_journal *journal = job->journals[n];
    while (__atomic_load_n(&journal->answers, __ATOMIC_ACQUIRE) != journal->requests && kill(journal->pid, 0) == 0 &&
           waits++ < WAITS)
      usleep(MICROSECONDS);
  }
}

void wh_read_job(wh_job *job, bool refresh) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/" WH_JOURNAL_SUPPRESSIONS, job->folder);
  static const wh_suppressions *suppressions;
  if (access(path, F_OK) == 0) suppressions = wh_load_suppressions(path);
  job->processes = count_like(job->folder, "/*.process");
  glob_t files = files_like(job->folder, "/*.journal");
  job->journals = wh_or_abort(calloc(files.gl_pathc + 1, sizeof(wh_journal *)));
  job->reports = wh_or_abort(calloc(files.gl_pathc + 1, sizeof *job->reports));
  job->count = 0;
  for (size_t n = 0; n < files.gl_pathc; n++) {
    wh_journal *journal = map_journal(files.gl_pathv[n]);
    if (journal) job->journals[job->count++] = journal;
  }
  job->unreadable = files.gl_pathc - job->count;
  globfree(&files);
  if (refresh) await_snapshots(job);
  for (size_t n = 0; n < job->count; n++) wh_read_report(&job->reports[n], job->journals[n], suppressions);
}

void wh_close_job(wh_job *job) {
  for (size_t n = 0; n < job->count; n++) {
    wh_release_report(&job->reports[n]);
    munmap(job->journals[n], WH_JOURNAL_BYTES);
  }
  free((void *)job->journals);
  free(job->reports);
}

bool wh_job_has_findings(const wh_job *job) {
  for (size_t n = 0; n < job->count; n++) {
    if (job->reports[n].findings.count || job->reports[n].dropped) return true;
  }
  return false;
}

wh_profile *wh_job_profile(const wh_job *job) {
  wh_profile *profile = wh_new_profile(WH_NO_PROFILE);
  glob_t files = files_like(job->folder, "/*" WH_JOURNAL_PROFILE);
  for (size_t n = 0; n < files.gl_pathc; n++) wh_merge_file(profile, files.gl_pathv[n]);
  globfree(&files);
  return profile;
}

static bool expand_for(char path[PATH_MAX], const char *name, const char *file) {
  char *rank = nullptr;
  long pid = strtol(strrchr(file, '/') + 1, &rank, 10);
  return wh_expand_name(path, name, pid, strtol(rank + 1, nullptr, 10));
}

bool wh_save_job_profiles(const wh_job *job, const char *name) {
  glob_t files = files_like(job->folder, "/*" WH_JOURNAL_PROFILE);
  bool *is_merged = wh_or_abort(calloc(files.gl_pathc + 1, sizeof *is_merged));
  bool saved = files.gl_pathc;
  if (!saved) wh_say("%s was not written: no process has left a profile.", name);
  for (size_t first = 0; first < files.gl_pathc; first++) {
    char path[PATH_MAX];
    char other[PATH_MAX];
    if (is_merged[first]) continue;
    wh_profile *profile = wh_new_profile(WH_NO_PROFILE);
    bool is_whole = expand_for(path, name, files.gl_pathv[first]);
    for (size_t n = first; is_whole && n < files.gl_pathc; n++) {
      if (is_merged[n] || !expand_for(other, name, files.gl_pathv[n]) || strcmp(path, other) != 0) continue;
      is_merged[n] = true;
      saved &= wh_merge_file(profile, files.gl_pathv[n]);
    }
    saved &= is_whole && profile->mode != WH_NO_PROFILE && wh_save_profile(profile, path);
    wh_free_profile(profile);
  }
  free(is_merged);
  globfree(&files);
  return saved;
}
