#include "emu/settings.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>

/* gcc's and clang's coverage counters are not atomic. */
extern void __gcov_init(void *unit) __attribute__((weak));
extern void llvm_gcov_init(void) __attribute__((weak));

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static wh_emu_settings chosen = {.lanes = 32, .patience = 3};
static bool seed_is_fixed, cores_are_fixed;
static unsigned all_cores = 1;
static uint64_t launches;

[[noreturn]] static void refuse(const char *name, const char *needs) {
  fprintf(stderr, "warpheap: emulator: %s needs %s, not '%s'\n", name, needs, getenv(name));
  pthread_mutex_unlock(&lock);
  exit(EXIT_FAILURE);
}

static bool read_number(const char *name, const char *needs, uint64_t most, uint64_t *number) {
  const char *text = getenv(name);
  if (!text || !*text) return false;
  char *end = nullptr;
  errno = 0;
  *number = strtoull(text, &end, 10);
  if (*text < '0' || *text > '9' || *end || errno || *number > most) refuse(name, needs);
  return true;
}

static void read_environment(void) {
  uint64_t number = 0;
  cpu_set_t allowed;
  if (!__gcov_init && !llvm_gcov_init && sched_getaffinity(0, sizeof allowed, &allowed) == 0)
    all_cores = (unsigned)CPU_COUNT(&allowed);
  seed_is_fixed = read_number("WARPHEAP_EMU_SEED", "a whole number", UINT64_MAX, &chosen.seed);
  if (read_number("WARPHEAP_EMU_LANES", "32 or 64", 64, &number)) chosen.lanes = (unsigned)number;
  if (chosen.lanes != 32 && chosen.lanes != 64) refuse("WARPHEAP_EMU_LANES", "32 or 64");
  cores_are_fixed = read_number("WARPHEAP_EMU_CORES", "a number of cores, or 0 for all", UINT32_MAX, &number);
  if (cores_are_fixed) chosen.cores = (unsigned)number;
  if (read_number("WARPHEAP_EMU_STRICT", "0 or 1", 1, &number)) chosen.is_strict = number;
  if (read_number("WARPHEAP_EMU_PATIENCE", "milliseconds, or 0 for no limit", UINT32_MAX, &number))
    chosen.patience = (double)number / 1000;
}

static void enter(void) {
  static bool has_read;
  pthread_mutex_lock(&lock);
  if (has_read) return;
  has_read = true;
  read_environment();
}

static void leave(void) { pthread_mutex_unlock(&lock); }

bool wh_emu_set_lanes(unsigned lanes) {
  if (lanes != 32 && lanes != 64) return false;
  enter();
  chosen.lanes = lanes;
  leave();
  return true;
}

void wh_emu_set_seed(uint64_t seed) {
  enter();
  if (!seed_is_fixed) chosen.seed = seed;
  launches = 0;
  leave();
}

void wh_emu_set_cores(unsigned cores) {
  enter();
  if (!cores_are_fixed) chosen.cores = cores;
  leave();
}

void wh_emu_set_strict(bool is_strict) {
  enter();
  chosen.is_strict = is_strict;
  leave();
}

static wh_emu_settings current(void) {
  enter();
  wh_emu_settings settings = chosen;
  leave();
  return settings;
}

uint64_t wh_emu_seed(void) { return current().seed; }

bool wh_emu_seed_is_fixed(void) {
  current();
  return seed_is_fixed;
}

unsigned wh_emu_lanes(void) { return current().lanes; }

uint64_t wh_emu_take_settings(wh_emu_settings *settings) {
  enter();
  *settings = chosen;
  if (!settings->cores) settings->cores = all_cores;
  uint64_t earlier = launches++;
  leave();
  return earlier;
}
