/* The memory, or the file, of a journal. */
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/text.h"
#include "runtime/watch.h"

const char *wh_journal_folder(void) {
  const char *folder = secure_getenv(WH_JOURNAL_VARIABLE);
  return folder && access(folder, W_OK) == 0 ? folder : nullptr;
}

/* Tells the command that this process is linked, and, until the lock goes with it, that it is still running. */
__attribute__((constructor)) static void sign_in(void) {
  const char *folder = wh_journal_folder();
  char path[PATH_MAX];
  if (!folder) return;
  snprintf(path, sizeof path, "%s/%d.process", folder, (int)getpid());
  int file = open(path, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
  if (file < 0) return;
  flock(file, LOCK_SH);
  /* A mapping holds the lock, and the program's descriptors stay as they were. */
  if (mmap(nullptr, 1, PROT_NONE, MAP_SHARED, file, 0) != MAP_FAILED) close(file);
}

static size_t bytes_of(const wh_watch *watch) { return offsetof(wh_journal, log) + watch->log_bytes; }

/* A file that cannot be filled stays empty, which the command reports. */
static bool map_file(wh_watch *watch, const char *folder) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/%d-XXXXXX.journal", folder, (int)getpid());
  int file = mkostemps(path, sizeof ".journal" - 1, O_CLOEXEC);
  int error = file < 0 ? errno : posix_fallocate(file, 0, (off_t)bytes_of(watch));
  if (!error &&
      mmap(watch->journal, bytes_of(watch), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0) == MAP_FAILED)
    error = errno;
  if (error) wh_say("cannot write %s: %s. This process reports by itself.", path, strerror(error));
  if (file >= 0) close(file);
  return !error;
}

static void *anonymous(void *address, size_t bytes) {
  void *memory =
      mmap(address, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);
  if (memory != MAP_FAILED) return memory;
  wh_say("the host has no memory for a journal: %s", strerror(errno));
  abort();
}

static void start(wh_watch *watch, int device) {
  const char *folder = wh_journal_folder();
  wh_journal *journal = watch->journal;
  watch->is_file = folder && map_file(watch, folder);
  journal->pid = getpid();
  journal->device = device;
  journal->level = watch->settings.level;
  snprintf(journal->program, sizeof journal->program, "%s", program_invocation_short_name);
  __atomic_store_n(&journal->format, WH_JOURNAL_FORMAT, __ATOMIC_RELEASE);
}

void wh_open_journal(wh_watch *watch, int device, const wh_settings *settings) {
  size_t page = (size_t)sysconf(_SC_PAGESIZE);
  size_t bytes = settings->tracing  ? sizeof(wh_log)
                 : settings->checks ? offsetof(wh_log, trace)
                                    : offsetof(wh_log, dropped);
  watch->settings = *settings;
  watch->log_bytes = (bytes + page - 1) / page * page;
  watch->journal = anonymous(nullptr, bytes_of(watch) > sizeof(wh_journal) ? bytes_of(watch) : sizeof(wh_journal));
  start(watch, device);
}

void wh_fork_journal(wh_watch *watch) {
  wh_journal *journal = watch->journal;
  char *parents = malloc(WH_JOURNAL_BYTES);
  if (parents) memcpy(parents, journal, WH_JOURNAL_BYTES);
  int device = journal->device;
  anonymous(journal, bytes_of(watch));
  start(watch, device);
  watch->traced = 0;
  if (!parents) return;
  size_t kernels = offsetof(wh_journal, kernel_count);
  memcpy((char *)journal + kernels, parents + kernels, offsetof(wh_journal, log) - kernels);
  memcpy(journal->log.sites, parents + offsetof(wh_journal, log.sites), sizeof journal->log.sites);
  free(parents);
}
