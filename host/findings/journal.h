/* Everything that is known about one device of one process. Under `warpheap run` it is a file that the process maps, so
 * it outlives the process however that ends. Only the same release reads it, so it has no stable format. */
#ifndef WH_FINDINGS_JOURNAL_H
#define WH_FINDINGS_JOURNAL_H

#include <stddef.h>

#include "safe/log.h"

/* Names the folder of a job's journals. Each linked process also keeps a lock on a file there, named by its pid. */
#define WH_JOURNAL_VARIABLE "WARPHEAP_JOURNALS"
#define WH_JOURNAL_SUPPRESSIONS "suppressions"
#define WH_JOURNAL_PROFILE ".whprof" /* after PID.RANK */

/* The heap's use, and what it says of the size that it should have. */
typedef struct wh_use {
  uint64_t heap_bytes, live_bytes, cached_bytes, fragmented_bytes, peak_bytes, refused_bytes;
} wh_use;

/* What the host saw when it walked the heap: live blocks by site, as WH_LEAK, and damaged ones. */
typedef struct wh_census {
  int64_t taken_at; /* seconds since the epoch, or zero */
  bool is_final;    /* the heap's life had ended, so its blocks are leaks */
  wh_use use;
  uint64_t dropped;
  uint32_t count;
  wh_tally tallies[WH_SITES + WH_TALLIES];
} wh_census;

enum { WH_KERNELS = 4096, WH_KERNEL_TEXT = 1 << 19, WH_LOG_OFFSET = 1 << 21 };

typedef struct wh_journal {
  union {
    char room[WH_LOG_OFFSET];
    struct {
      uint64_t format;
      int32_t pid, device;
      uint32_t level;
      char program[256];
      uint64_t heap_bytes;
      uint32_t requests, answers; /* for a fresh census */
      bool missed_an_end;         /* a heap went away unread */

      uint32_t current; /* a census is written in the other one, and then this is flipped */
      wh_census censuses[2];
      wh_census earlier;  /* findings in heaps that are gone */
      wh_census shortage; /* just after the first NULL */

      uint32_t kernel_count, kernel_text_used;
      struct {
        uint32_t tag, name;
      } kernels[WH_KERNELS];
      char kernel_text[WH_KERNEL_TEXT];
    };
  };
  wh_log log; /* on pages of its own, which the device maps. It may be cut short */
} wh_journal;

static_assert(offsetof(wh_journal, log) == WH_LOG_OFFSET, "the log starts a page of any size");

constexpr uint64_t WH_JOURNAL_FORMAT = (uint64_t)0x7768 << 48 | (uint64_t)1 << 32 | sizeof(wh_journal);
constexpr size_t WH_JOURNAL_BYTES = offsetof(wh_journal, log) + offsetof(wh_log, trace);

static inline const wh_census *wh_last_census(const wh_journal *journal) {
  return &journal->censuses[__atomic_load_n(&journal->current, __ATOMIC_ACQUIRE) % 2];
}

#endif
