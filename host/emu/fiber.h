/* A thread's stack and registers. */
#ifndef WH_EMU_FIBER_H
#define WH_EMU_FIBER_H

#include <stddef.h>
#include <stdint.h>
#include <warpheap/emu/switch.h>

/* All zero for a fiber that has no stack yet, and for a host thread that has not switched away yet. */
typedef struct wh_fiber {
  char *stack;
  size_t stack_bytes;
  void *asan_frames, *tsan_fiber;
  unsigned valgrind_stack;
} wh_fiber;

/* Gives a fiber a stack, and a context that starts in `entry`. That gets the two contexts of its first
 * switch. It must first call wh_fiber_arrive, and never return. */
bool wh_fiber_create(wh_fiber *fiber, wh_emu_context_ *context, void (*entry)(void));

/* Also in the middle of its work. Both ignore a fiber that has no stack. */
void wh_fiber_restart(wh_fiber *fiber, wh_emu_context_ *context, void (*entry)(void));
void wh_fiber_destroy(wh_fiber *fiber, const wh_emu_context_ *context);

/* Of all fibers that exist. Each stack takes two of the process's memory mappings. */
unsigned wh_fiber_count(void);

/* Under a sanitizer, these must come before and after each switch. A fiber that arrives for the first time has no
 * `self`. `host` is the context that began the round. */
bool wh_fibers_are_sanitized(void);
void wh_fiber_depart(wh_fiber *self, wh_fiber *to, wh_fiber *host);
void wh_fiber_arrive(wh_fiber *self, wh_fiber *host);

/* A hash of what a fiber has on its stack. */
uint64_t wh_fiber_fingerprint(const wh_fiber *fiber, const void *stack_pointer);
uint64_t wh_hash_words(uint64_t hash, const void *from, const void *to);

#endif
