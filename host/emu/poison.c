/* Poison costs an eighth of what it covers, so a heap gets it a stretch at a time, as blocks come near. */
#include "emu/poison.h"

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "emu/report.h"
#include "runtime/module/module.h"

#pragma weak __asan_unpoison_memory_region
#pragma weak __asan_set_error_report_callback

enum { STRETCH = 1 << 20 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
  const char *start;
  size_t bytes;
  bool *is_covered; /* by stretch */
} heap;

static size_t length_of(size_t stretch) {
  size_t left = heap.bytes - stretch * STRETCH;
  return left < STRETCH ? left : STRETCH;
}

void wh_emu_expose(const void *block, size_t size, size_t capacity) {
  size_t offset = (size_t)((const char *)block - heap.start);
  if (offset >= heap.bytes) return;
  size_t end = offset + capacity + STRETCH < heap.bytes ? offset + capacity + STRETCH : heap.bytes;
  for (size_t n = offset / STRETCH - (offset >= STRETCH); n * STRETCH < end; n++) {
    if (__atomic_load_n(&heap.is_covered[n], __ATOMIC_ACQUIRE)) continue;
    pthread_mutex_lock(&lock);
    if (!heap.is_covered[n]) __asan_poison_memory_region(heap.start + n * STRETCH, length_of(n));
    __atomic_store_n(&heap.is_covered[n], true, __ATOMIC_RELEASE);
    pthread_mutex_unlock(&lock);
  }
  __asan_unpoison_memory_region(block, size);
  __asan_poison_memory_region((const char *)block + size, capacity > size ? capacity - size : 0);
}

void wh_emu_poison_heap(const char *start, size_t bytes) {
  if (!wh_emu_poisons()) return;
  bool is_same = start == heap.start && bytes == heap.bytes;
  for (size_t n = 0; n * STRETCH < heap.bytes; n++) {
    if (!heap.is_covered[n]) continue;
    (is_same ? __asan_poison_memory_region : __asan_unpoison_memory_region)(heap.start + n * STRETCH, length_of(n));
  }
  if (is_same) return;
  free(heap.is_covered);
  heap.is_covered = bytes ? calloc(bytes / STRETCH + 1, sizeof *heap.is_covered) : nullptr;
  heap.start = start;
  heap.bytes = heap.is_covered ? bytes : 0;
}

__attribute__((no_sanitize_address)) void wh_emu_copy_unchecked(void *to, const void *from, size_t bytes) {
  if (!wh_emu_poisons()) {
    memcpy(to, from, bytes);
    return;
  }
  typedef uint64_t __attribute__((may_alias, aligned(1))) word;
  size_t n = 0;
  for (; n + sizeof(word) <= bytes; n += sizeof(word))
    *(word *)((char *)to + n) = *(const volatile word *)((const char *)from + n);
  for (; n < bytes; n++) ((char *)to)[n] = ((const volatile char *)from)[n];
}

static void name_the_thread(const char *) {
  if (wh_emu_here_.running) wh_emu_print_last_words("AddressSanitizer stopped a thread", nullptr);
}

/* Without guards, the byte after a block is its neighbour's; without a quarantine, a freed block is soon another's. */
__attribute__((constructor(101))) static void join_sanitizer(void) {
  if (!wh_emu_poisons()) return;
  wh_runtime_want(WH_WANTS_GUARDS);
  __asan_set_error_report_callback(name_the_thread);
}
