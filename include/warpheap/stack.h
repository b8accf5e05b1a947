/* A scratch stack of run-time size for each thread of a kernel, in CUDA, HIP or on the emulator. Its memory comes
 * from the heap a slot at a time, for all the lanes of a warp that need one; pushes and pops within a slot are a few
 * instructions. Lanes may diverge, push different sizes and recurse to different depths.
 *
 *   wh_stack stack;
 *   wh_stack_begin(&stack);
 *   float *row = (float *)wh_stack_push(&stack, n * sizeof *row);
 *   wh_stack_pop(&stack, row, n * sizeof *row);
 *   wh_stack_end(&stack);
 */
#ifndef WARPHEAP_STACK_H
#define WARPHEAP_STACK_H

#include <warpheap/warpheap.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Belongs to one thread. Its frames may be handed to any other. */
typedef struct wh_stack {
  char *top, *end;
  unsigned plain;
} wh_stack;

/* For the functions below. The stack travels by value so that it can stay in registers. */
WH_DEVICE wh_stack wh_stack_grow_(wh_stack stack, size_t size);
WH_DEVICE wh_stack wh_stack_retreat_(wh_stack stack, void *frame, size_t size);
WH_DEVICE void wh_stack_release_(wh_stack stack);

/* Sizes too large for any heap become one that is still too large, instead of wrapping. */
static inline WH_DEVICE size_t wh_frame_bytes_(size_t size) {
  return ((size - (size != 0)) | 15) + (size < SIZE_MAX - 15);
}

static inline WH_DEVICE int wh_stack_has_room_(const wh_stack *stack, size_t size) {
  return wh_frame_bytes_(size) <= (uintptr_t)stack->end - (uintptr_t)stack->top;
}

static inline WH_DEVICE void wh_stack_begin(wh_stack *stack) {
  stack->top = stack->end = NULL;
  stack->plain = 0;
}

/* The frame is aligned to 16 bytes. If the heap has no room for it, the kernel ends with a message. */
static inline WH_DEVICE void *wh_stack_push(wh_stack *stack, size_t size) {
  if (__builtin_expect(!wh_stack_has_room_(stack, size), 0)) *stack = wh_stack_grow_(*stack, wh_frame_bytes_(size));
  char *frame = stack->top;
  stack->top = frame + wh_frame_bytes_(size); /* NOLINT(clang-analyzer-core.NullPointerArithm): no frame is empty */
  return frame;
}

/* `frame` and `size` are those of the last push that is not popped yet. Anything else is reported and ignored. */
static inline WH_DEVICE void wh_stack_pop(wh_stack *stack, void *frame, size_t size) {
  size = wh_frame_bytes_(size);
  if (__builtin_expect((uintptr_t)frame + size == (uintptr_t)stack->top, 1)) {
    stack->top = (char *)frame;
  } else {
    *stack = wh_stack_retreat_(*stack, frame, size);
  }
}

/* Returns the stack's memory to the heap, with any frames that are left. */
static inline WH_DEVICE void wh_stack_end(wh_stack *stack) {
  if (stack->end) wh_stack_release_(*stack);
  wh_stack_begin(stack);
}

#ifdef __cplusplus
}
#endif

#endif
