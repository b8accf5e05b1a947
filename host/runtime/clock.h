#ifndef WH_RUNTIME_CLOCK_H
#define WH_RUNTIME_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline int64_t wh_nanoseconds_on(clockid_t which) {
  struct timespec time;
  clock_gettime(which, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

static inline int64_t wh_nanoseconds(void) { return wh_nanoseconds_on(CLOCK_MONOTONIC); }

#endif
