/* A thread's stack and registers, on Boost.Context. Fibers switch only to and from the scheduler. */
#ifndef WH_EMU_FIBER_H
#define WH_EMU_FIBER_H

#include <stdbool.h>

typedef struct wh_fiber {
  void *context;
  char *stack;
  void (*entry)(void);
} wh_fiber;

/* Makes the fiber start at `entry` when it is next resumed. It keeps its stack from one use to the next. */
bool wh_fiber_prepare(wh_fiber *fiber, void (*entry)(void));

/* From the scheduler; returns when the fiber suspends. */
void wh_fiber_resume(wh_fiber *fiber);

/* From the running fiber. With `forever`, it does not return. */
void wh_fiber_suspend(bool forever);

#endif
