/* One heap in device memory: laying it out, and making it empty. */
#ifndef WH_RUNTIME_ARENA_H
#define WH_RUNTIME_ARENA_H

#include <warpheap/warpheap.h>

#include "runtime/driver.h"
#include "safe/log.h"

/* What the options ask of a device's heaps. */
typedef struct wh_settings {
  wh_level level;
  wh_profile_mode profile_mode;
  bool checks;  /* sites are kept */
  bool tallies; /* and findings */
  bool reports; /* which are printed at exit */
  bool tracing;
  wh_injection injection;
} wh_settings;

/* Whether the heap keeps a word about each block, for the checks or for a profile of counts. */
static inline bool wh_has_shadow(const wh_settings *settings) {
  return settings->level != WH_BASIC || settings->profile_mode == WH_COUNTS;
}

typedef struct wh_arena {
  wh_heap heap; /* as published; its pointers are the device's */
  size_t size;  /* as the user set it */
  char *memory; /* NULL while there is no heap */
  size_t memory_bytes, metadata_bytes;
  bool reported[WH_FAULT_KINDS];
} wh_arena;

/* All three run between the driver's begin and end. The checks' memory comes on top of `size`. */
wh_status wh_arena_create(wh_arena *arena, const wh_driver *driver, size_t size, const wh_settings *settings);
bool wh_arena_empty(wh_arena *arena, const wh_driver *driver);
void wh_arena_destroy(wh_arena *arena, const wh_driver *driver);

/* When the device has already dropped the memory. */
void wh_arena_abandon(wh_arena *arena);

#endif
