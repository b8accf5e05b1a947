/* On the emulator, the linker sends the program's allocation calls to __wrap_ functions. In a kernel they go to our
 * heap, and elsewhere to the host's. cmake/wrapped.cmake finds the names to wrap by these macros. */
#ifndef WH_ABI_EMU_WRAP_H
#define WH_ABI_EMU_WRAP_H

#include <warpheap/emu/inner.h>
#include <warpheap/warpheap.h>

#include "emu/shelf.h"
#include "heap/heap.h"

#define WH_CALLER \
  ((const char *)((uintptr_t)__builtin_return_address(0) | WH_ADDRESS_BIT)) /* NOLINT(performance-no-int-to-ptr) */

/* The linker also renames shared libraries' unversioned references, as under a sanitizer, and refuses to match those
 * with a hidden symbol. */
#define WH_VISIBLE __attribute__((visibility("protected")))

/* In the mode `coverage`, fast_size is zero, so that the heap sees every site. */
#define WH_EMU_MALLOC(size, label)                                                     \
  __extension__({                                                                      \
    void *block = WH_RARELY(!wh_the_heap.fast_size) ? nullptr : wh_emu_unshelve(size); \
    block ? block : wh_malloc_at_(size, label, WH_CALLER);                             \
  })

#define WH_WRAP_ALLOCATE(name, parameters, arguments, in_kernel) \
  void *__real_##name parameters;                                \
  WH_VISIBLE void *__wrap_##name parameters;                     \
  void *__wrap_##name parameters { return wh_emu_here_.running ? (in_kernel) : __real_##name arguments; }

#define WH_WRAP_FREE(name, parameters, arguments, label) \
  void __real_##name parameters;                         \
  WH_VISIBLE void __wrap_##name parameters;              \
  void __wrap_##name parameters {                        \
    if (!wh_emu_here_.running) {                         \
      __real_##name arguments;                           \
    } else if (WH_RARELY(!wh_emu_shelve(p))) {           \
      wh_free_at_(p, label, WH_CALLER);                  \
    }                                                    \
  }

#endif
