#ifndef WH_RUNTIME_CLOCK_H
#define WH_RUNTIME_CLOCK_H

#include <stdint.h>
#include <time.h>

static inline int64_t wh_nanoseconds(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}

#endif
