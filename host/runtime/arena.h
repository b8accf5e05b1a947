/* One heap in device memory: laying it out, and making it empty. */
#ifndef WH_RUNTIME_ARENA_H
#define WH_RUNTIME_ARENA_H

#include <warpheap/warpheap.h>

#include "runtime/driver.h"
#include "safe/faults.h"

typedef struct wh_arena {
  wh_heap heap; /* as published; its pointers are the device's */
  size_t size;  /* as the user set it */
  char *memory; /* NULL while there is no heap */
  size_t memory_bytes, metadata_bytes;
  wh_fault_log *faults; /* NULL once the runtime that owns the memory has gone */
  void *own_faults;     /* the same, if the driver could map memory of ours, which outlives the device's context */
  bool reported[WH_FAULT_KINDS];
} wh_arena;

/* Cursor positions and page counts are sized for this. */
#define WH_LARGEST_HEAP ((size_t)1 << 39)

/* All three run between the driver's begin and end. */
wh_status wh_arena_create(wh_arena *arena, const wh_driver *driver, size_t size);
bool wh_arena_empty(wh_arena *arena, const wh_driver *driver);
void wh_arena_destroy(wh_arena *arena, const wh_driver *driver);

/* When the device has already dropped the memory. */
void wh_arena_abandon(wh_arena *arena);

#endif
