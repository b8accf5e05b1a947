#include "emu/fiber.h"

#include <sanitizer/asan_interface.h>
#include <stddef.h>
#include <sys/mman.h>

/* Boost.Context's two assembly routines. They have C linkage, but only a C++ header. */
typedef struct transfer {
  void *context;
  void *data;
} transfer;
transfer jump_fcontext(void *to, void *data);
void *make_fcontext(void *stack_top, size_t size, void (*entry)(transfer));

/* Present when the program has AddressSanitizer, whether or not this library was built with it. */
#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber
#pragma weak __asan_unpoison_memory_region

enum { STACK_BYTES = 256 << 10, GUARD_BYTES = 64 << 10 };

static struct {
  void *context;
  const void *stack;
  size_t stack_bytes;
} scheduler;

static void announce_switch(void **saved, const void *stack, size_t bytes) {
  if (__sanitizer_start_switch_fiber) __sanitizer_start_switch_fiber(saved, stack, bytes);
}

static void arrive_in_fiber(transfer from, void *saved) {
  scheduler.context = from.context;
  if (__sanitizer_finish_switch_fiber) __sanitizer_finish_switch_fiber(saved, &scheduler.stack, &scheduler.stack_bytes);
}

static void start(transfer from) {
  arrive_in_fiber(from, NULL);
  ((wh_fiber *)from.data)->entry();
  wh_fiber_suspend(true);
}

bool wh_fiber_prepare(wh_fiber *fiber, void (*entry)(void)) {
  if (!fiber->stack) {
    char *memory = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (memory == MAP_FAILED || mprotect(memory, GUARD_BYTES, PROT_NONE) != 0) return false;
    fiber->stack = memory + GUARD_BYTES;
  } else if (__asan_unpoison_memory_region) {
    /* The last user's frames never returned. */
    char *deepest = fiber->context;
    __asan_unpoison_memory_region(deepest, (size_t)(fiber->stack + STACK_BYTES - deepest));
  }
  fiber->entry = entry;
  fiber->context = make_fcontext(fiber->stack + STACK_BYTES, STACK_BYTES, start);
  return true;
}

void wh_fiber_resume(wh_fiber *fiber) {
  void *saved = NULL;
  announce_switch(&saved, fiber->stack, STACK_BYTES);
  fiber->context = jump_fcontext(fiber->context, fiber).context;
  if (__sanitizer_finish_switch_fiber) __sanitizer_finish_switch_fiber(saved, NULL, NULL);
}

void wh_fiber_suspend(bool forever) {
  void *saved = NULL;
  announce_switch(forever ? NULL : &saved, scheduler.stack, scheduler.stack_bytes);
  transfer from = jump_fcontext(scheduler.context, NULL);
  arrive_in_fiber(from, saved);
}
