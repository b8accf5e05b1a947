/* Device code cannot ask which kernel it runs in, but it can read the size of its dynamic shared memory. Unlike a
 * marker kernel, that costs no launch, and holds for concurrent streams and for graphs. */
#include <stdlib.h>
#include <string.h>

#include "runtime/watch.h"

enum { SLOTS = 4 * WH_KERNELS };

typedef struct wh_tagged {
  wh_launch asked;
  size_t padded, tag;
} wh_tagged;

/* Whether a kernel's name is among those with this tag. `taken` is set if another has it. */
static bool has_tag(const wh_journal *journal, size_t tag, const char *name, bool *taken) {
  *taken = false;
  for (uint32_t n = 0; n < journal->kernel_count; n++) {
    if (journal->kernels[n].tag != tag) continue;
    if (strcmp(journal->kernel_text + journal->kernels[n].name, name) == 0) return true;
    *taken = true;
  }
  return false;
}

static bool add_tag(wh_journal *journal, size_t tag, const char *name) {
  bool taken = false;
  if (has_tag(journal, tag, name, &taken)) return true;
  size_t bytes = strlen(name) + 1;
  if (journal->kernel_count == WH_KERNELS || bytes >= WH_KERNEL_TEXT - journal->kernel_text_used) return false;
  journal->kernels[journal->kernel_count].tag = (uint32_t)tag;
  journal->kernels[journal->kernel_count].name = journal->kernel_text_used;
  memcpy(journal->kernel_text + journal->kernel_text_used, name, bytes);
  journal->kernel_text_used += (uint32_t)bytes;
  __atomic_store_n(&journal->kernel_count, journal->kernel_count + 1, __ATOMIC_RELEASE);
  return true;
}

/* Multiples of four are left to launches that no wrapper sees, and to those that have no room for padding. */
static wh_tagged choose_tag(wh_journal *journal, const wh_driver *driver, const wh_launch *launch) {
  size_t counted_too = 0;
  const char *name = driver->describe_kernel(launch->kernel, &counted_too);
  if (!name) return (wh_tagged){*launch, launch->shared_bytes, 0};
  size_t own = launch->shared_bytes + counted_too;
  size_t tag = own;
  for (bool taken = true; tag % 4 == 0 || (!has_tag(journal, tag, name, &taken) && taken);) tag++;
  if ((!driver->may_pad || driver->may_pad(launch, tag - counted_too)) && add_tag(journal, tag, name))
    return (wh_tagged){*launch, tag - counted_too, tag};
  if (own) add_tag(journal, own, name);
  return (wh_tagged){*launch, launch->shared_bytes, own};
}

uint32_t wh_tag_launch(wh_watch *watch, const wh_driver *driver, wh_launch *launch) {
  if (!watch->tagged) watch->tagged = calloc(SLOTS, sizeof *watch->tagged);
  if (!watch->tagged) return 0;
  uint64_t hash = ((uintptr_t)launch->kernel + (launch->shared_bytes << 10) + launch->threads) * 0x9e3779b97f4a7c15U;
  wh_tagged *known = &watch->tagged[(hash >> 40) % SLOTS];
  if (known->asked.kernel != launch->kernel || known->asked.shared_bytes != launch->shared_bytes ||
      known->asked.threads != launch->threads)
    *known = choose_tag(watch->journal, driver, launch);
  launch->shared_bytes = known->padded;
  return (uint32_t)known->tag;
}
