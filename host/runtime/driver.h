/* What the runtime needs from a back end. Each executable or shared library that links warpheap is a module, with its
 * own copy of the device code and its own driver; the runtime is one shared library that all of them call. */
#ifndef WH_RUNTIME_DRIVER_H
#define WH_RUNTIME_DRIVER_H

#include <stddef.h>

#include "heap/layout.h"

typedef enum wh_back_end {
  WH_BACK_END_CUDA,
  WH_BACK_END_HIP,
  WH_BACK_END_OPENMP,
  WH_BACK_END_EMULATOR,
  WH_BACK_ENDS
} wh_back_end;

enum { WH_MAX_DEVICES = 64 };

/* The bytes of a thread's stack that the deepest chain of the heap's calls takes on an NVIDIA GPU. A test checks it. */
constexpr size_t WH_STACK_RESERVE = 2048;

typedef enum wh_direction { WH_TO_DEVICE, WH_TO_HOST, WH_WITHIN_DEVICE } wh_direction;

typedef struct wh_launch {
  const void *kernel;
  size_t shared_bytes; /* dynamic */
  unsigned threads;    /* per block */
  void *stream;
} wh_launch;

/* All act on the calling thread's current device, and return false or NULL on failure. Those from `allocate` on are
 * called between `begin` and `end`; they have finished when they return, and disturb no stream capture. */
typedef struct wh_driver {
  wh_back_end back_end;
  wh_back_end devices_of;     /* the back end whose devices, and so whose heaps, this one's are */
  const char *limit_call;     /* how a program sets the heap's size */
  const char *limit_variable; /* the environment variable that does, or NULL */
  const char *foreign_advice; /* where else a pointer from outside the heap can come from */
  bool needs_tags;            /* wh_heap.tags */
  bool (*current_device)(int *device);
  bool (*use_device)(int device);
  bool (*synchronize)(void);
  const char *(*last_error)(void);
  /* False once a reset that no wrapper saw has taken the memory away. May be NULL. */
  bool (*still_holds)(const void *device_memory, const void *host_memory);
  /* A kernel's name, or NULL; and what wh_kernel_tag() counts besides its dynamic shared memory. */
  const char *(*describe_kernel)(const void *kernel, size_t *counted_too);
  /* Whether the launch can have that much shared memory, with as many blocks resident. May be NULL. */
  bool (*may_pad)(const wh_launch *launch, size_t shared_bytes);
  /* Adds to every thread's call stack, and may wait for running kernels to do so. May be NULL. */
  bool (*grow_stacks)(size_t bytes);
  bool (*is_captured)(const wh_launch *launch); /* into a graph. May be NULL */
  bool (*begin)(void);
  void (*end)(void);
  void *(*allocate)(size_t bytes);
  void (*release)(void *memory, size_t bytes);
  bool (*free_bytes)(size_t *bytes); /* may be NULL */
  bool (*clear)(void *memory, size_t bytes);
  bool (*copy)(void *to, const void *from, size_t bytes, wh_direction direction);
  /* Returns the device's address for host memory. It may replace the memory with some that the vendor's runtime owns.
   */
  void *(*map_host)(void **memory, size_t bytes);
  void (*unmap_host)(void *memory);     /* may be NULL */
  bool (*outlive)(void);                /* keeps memory that map_host replaced until the process ends. May be NULL */
  bool (*publish)(const wh_heap *heap); /* to this module's device code */
} wh_driver;

/* Fills `bytes` of device memory with copies of the `done` bytes at its start, doubling what is already there. */
static inline bool wh_repeat_within(const wh_driver *driver, void *memory, size_t done, size_t bytes) {
  for (; done < bytes; done *= 2) {
    if (!driver->copy((char *)memory + done, memory, done < bytes - done ? done : bytes - done, WH_WITHIN_DEVICE))
      return false;
  }
  return true;
}

typedef struct wh_module {
  const wh_driver *driver;
  /* The rest belongs to the runtime, and starts as zero. */
  struct wh_module *next;
  bool attached;
  unsigned published[WH_MAX_DEVICES]; /* the generation of the heap that this module's device code knows */
} wh_module;

#endif
