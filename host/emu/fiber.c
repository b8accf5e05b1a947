#include "emu/fiber.h"

#include <sanitizer/asan_interface.h>
#include <sanitizer/tsan_interface.h>
#include <sys/mman.h>
#include <valgrind/memcheck.h>

/* Present when the program has the sanitizer, whether or not this library was built with it. */
#pragma weak __sanitizer_start_switch_fiber
#pragma weak __sanitizer_finish_switch_fiber
#pragma weak __asan_unpoison_memory_region
#pragma weak __tsan_get_current_fiber
#pragma weak __tsan_create_fiber
#pragma weak __tsan_destroy_fiber
#pragma weak __tsan_switch_to_fiber

/* A new fiber's `base` is its entry. Debuggers and unwinders stop here. */
#if defined(__x86_64__)
#define START ".cfi_undefined %rip\n call *%rbx\n ud2\n"
#else
#define START ".cfi_undefined x30\n blr x19\n brk 0\n"
#endif
__asm__(
    ".pushsection .text\n.globl wh_fiber_start\n.hidden wh_fiber_start\n.type wh_fiber_start, %function\n.p2align 4\n"
    "wh_fiber_start:\n.cfi_startproc\n" START ".cfi_endproc\n.size wh_fiber_start, .-wh_fiber_start\n.popsection");
void wh_fiber_start(void);

/* Stacks start at different offsets in a page, and in different sets of the TLB, or their tops would evict each other.
 */
enum { STACK_BYTES = 260 << 10, GUARD_BYTES = 64 << 10, STAGGER = 192, STAGGERS = 19 };

static unsigned fibers;

unsigned wh_fiber_count(void) { return __atomic_load_n(&fibers, __ATOMIC_RELAXED); }

static void start(wh_fiber *fiber, wh_emu_context_ *context, void (*entry)(void)) {
  fiber->tsan_fiber = __tsan_create_fiber ? __tsan_create_fiber(0) : nullptr;
  *context = (wh_emu_context_){
      .stack = fiber->stack + fiber->stack_bytes - 16, .base = __extension__(void *) entry, .resume = wh_fiber_start};
}

/* Its frames never return. ASan frees those that it keeps off the stack only as their fiber leaves for good, so this
 * pretends to visit it. */
__attribute__((no_sanitize_address)) static void abandon(wh_fiber *fiber, const wh_emu_context_ *context) {
  size_t unused = (uintptr_t)context->stack - (uintptr_t)fiber->stack;
  if (unused > fiber->stack_bytes) unused = 0; /* after a crash, it is a signal handler's */
  if (__asan_unpoison_memory_region) __asan_unpoison_memory_region(fiber->stack + unused, fiber->stack_bytes - unused);
  if (fiber->asan_frames) {
    void *own_frames = nullptr;
    const void *own_stack = nullptr;
    size_t own_bytes = 0;
    __sanitizer_start_switch_fiber(&own_frames, fiber->stack, fiber->stack_bytes);
    __sanitizer_finish_switch_fiber(fiber->asan_frames, &own_stack, &own_bytes);
    __sanitizer_start_switch_fiber(nullptr, own_stack, own_bytes);
    __sanitizer_finish_switch_fiber(own_frames, nullptr, nullptr);
    fiber->asan_frames = nullptr;
  }
  if (fiber->tsan_fiber) __tsan_destroy_fiber(fiber->tsan_fiber);
}

bool wh_fiber_create(wh_fiber *fiber, wh_emu_context_ *context, void (*entry)(void)) {
  char *memory = mmap(nullptr, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (memory == MAP_FAILED) return false;
  if (mprotect(memory, GUARD_BYTES, PROT_NONE) != 0) {
    munmap(memory, GUARD_BYTES + STACK_BYTES);
    return false;
  }
  char *stack = memory + GUARD_BYTES;
  size_t bytes = STACK_BYTES - __atomic_fetch_add(&fibers, 1, __ATOMIC_RELAXED) % STAGGERS * STAGGER;
  *fiber =
      (wh_fiber){.stack = stack, .stack_bytes = bytes, .valgrind_stack = VALGRIND_STACK_REGISTER(stack, stack + bytes)};
  start(fiber, context, entry);
  return true;
}

void wh_fiber_restart(wh_fiber *fiber, wh_emu_context_ *context, void (*entry)(void)) {
  if (!fiber->stack || context->resume == wh_fiber_start) return;
  abandon(fiber, context);
  start(fiber, context, entry);
}

void wh_fiber_destroy(wh_fiber *fiber, const wh_emu_context_ *context) {
  if (!fiber->stack) return;
  abandon(fiber, context);
  VALGRIND_STACK_DEREGISTER(fiber->valgrind_stack);
  munmap(fiber->stack - GUARD_BYTES, GUARD_BYTES + STACK_BYTES);
  __atomic_fetch_sub(&fibers, 1, __ATOMIC_RELAXED);
  *fiber = (wh_fiber){};
}

bool wh_fibers_are_sanitized(void) { return __sanitizer_start_switch_fiber || __tsan_switch_to_fiber; }

/* It returns on another of TSan's call stacks than it was called on. */
__attribute__((no_sanitize_thread)) void wh_fiber_depart(wh_fiber *self, wh_fiber *to, wh_fiber *host) {
  if (self == host) *host = (wh_fiber){.tsan_fiber = __tsan_get_current_fiber ? __tsan_get_current_fiber() : nullptr};
  if (__sanitizer_start_switch_fiber) __sanitizer_start_switch_fiber(&self->asan_frames, to->stack, to->stack_bytes);
  if (__tsan_switch_to_fiber) __tsan_switch_to_fiber(to->tsan_fiber, 0);
}

/* The first fiber of a round learns where the host's stack is. */
void wh_fiber_arrive(wh_fiber *self, wh_fiber *host) {
  if (!__sanitizer_finish_switch_fiber) return;
  bool is_first = !host->stack;
  __sanitizer_finish_switch_fiber(self ? self->asan_frames : nullptr, is_first ? (const void **)&host->stack : nullptr,
                                  is_first ? &host->stack_bytes : nullptr);
}

typedef uint64_t __attribute__((may_alias)) any_word;

/* Frames have red zones and bytes that were never written. */
__attribute__((no_sanitize_address, no_sanitize_thread)) uint64_t wh_hash_words(uint64_t hash, const void *from,
                                                                                const void *to) {
  for (const any_word *word = from; word < (const any_word *)to; word++) {
    hash = (hash ^ *word) * 0x9e3779b97f4a7c15U;
    hash ^= hash >> 32;
  }
  (void)VALGRIND_MAKE_MEM_DEFINED(&hash, sizeof hash);
  return hash;
}

uint64_t wh_fiber_fingerprint(const wh_fiber *fiber, const void *stack_pointer) {
  if ((uintptr_t)stack_pointer - (uintptr_t)fiber->stack > fiber->stack_bytes) return 0;
  return wh_hash_words(0, stack_pointer, fiber->stack + fiber->stack_bytes);
}
