/* warpheap: a heap for GPU kernels. Linking it is enough to replace malloc, free, new and delete on the device;
 * this header adds labelled allocation, the calls that the vendors lack, and the host's view of the heap. */
#ifndef WARPHEAP_WARPHEAP_H
#define WARPHEAP_WARPHEAP_H

#include <stddef.h>
#include <stdint.h>
#if __STDC_HOSTED__
#include <stdio.h>
#endif

#if defined(__CUDACC__) || defined(__HIP__)
#define WH_DEVICE __attribute__((device))
#else
#define WH_DEVICE
#endif

#include <warpheap/sites.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- In a kernel. Any subset of a warp may call these, each lane with its own arguments. ---- */

/* malloc, with a label for messages (or NULL). The block is aligned to 16 bytes; a size of zero gets one too.
 * Returns NULL if the heap has no room. */
WH_DEVICE void *SafeMalloc(size_t size, const char *label);

/* free, by any thread of any kernel on the device. A pointer that is not a live block is reported and ignored.
 * Returns NULL, for `p = SafeFree(p, label)`. */
WH_DEVICE void *SafeFree(void *p, const char *label);

/* `alignment` is a power of two; `size` need not be a multiple of it. */
WH_DEVICE void *wh_aligned_alloc(size_t alignment, size_t size);

/* Returns NULL if the product overflows. */
WH_DEVICE void *wh_calloc(size_t count, size_t size);

/* On failure returns NULL and leaves `p` as it was. A size of zero keeps a block, as SafeMalloc does. */
WH_DEVICE void *wh_realloc(void *p, size_t size);

/* Marks a live block as kept on purpose, so that it is no leak. Returns `p`. */
WH_DEVICE void *wh_keep(void *p);

/* The same calls, with the file and line that findings name. */
WH_DEVICE void *wh_malloc_at_(size_t size, const char *label, const char *place);
WH_DEVICE void *wh_free_at_(void *p, const char *label, const char *place);
WH_DEVICE void *wh_aligned_alloc_at_(size_t alignment, size_t size, const char *label, const char *place);
WH_DEVICE void *wh_calloc_at_(size_t count, size_t size, const char *label, const char *place);
WH_DEVICE void *wh_realloc_at_(void *p, size_t size, const char *label, const char *place);

/* For a call that has tested its site's mark, and one that found it clear. */
WH_DEVICE void *wh_malloc_marked_(size_t size, const char *label, const char *place);
WH_DEVICE void wh_reach_(const char *label, const char *place, int kind);

static inline WH_DEVICE void *wh_malloc_site_(size_t size, const char *label, const char *place, int is_unmarked) {
  if (is_unmarked) wh_reach_(label, place, WH_MALLOC_SITE_);
  return wh_malloc_marked_(size, label, place);
}

static inline WH_DEVICE void *wh_free_site_(void *p, const char *label, const char *place, int is_unmarked) {
  if (is_unmarked) wh_reach_(label, place, WH_FREE_SITE_);
  return wh_free_at_(p, label, place);
}

/* A place that begins with `=` promises a label that never changes, whose text need not be read again. */
#define WH_WRAPPER_SITE_(kind, label) \
  &("=@" WH_HERE_)[(label)[0] != '"' || (label)[sizeof(label) - 2] != '"'], (WH_SITE_(kind, label))
#define WH_LABEL_TEXT_(first, ...) #__VA_ARGS__
#define WH_NAMED_SITE_(call) NULL, ((void)WH_SITE_(WH_UNMARKED_SITE_, "\"" call "\""), call "@" WH_HERE_)

#define SafeMalloc(...) wh_malloc_site_(__VA_ARGS__, WH_WRAPPER_SITE_(WH_MALLOC_SITE_, WH_LABEL_TEXT_(__VA_ARGS__)))
#define SafeFree(...) wh_free_site_(__VA_ARGS__, WH_WRAPPER_SITE_(WH_FREE_SITE_, WH_LABEL_TEXT_(__VA_ARGS__)))
#define wh_aligned_alloc(...) wh_aligned_alloc_at_(__VA_ARGS__, WH_NAMED_SITE_("aligned_alloc"))
#define wh_calloc(...) wh_calloc_at_(__VA_ARGS__, WH_NAMED_SITE_("calloc"))
#define wh_realloc(...) wh_realloc_at_(__VA_ARGS__, WH_NAMED_SITE_("realloc"))

/* ---- On the host. Each call concerns the current device. ---- */

typedef enum wh_status {
  WH_OK,
  WH_ERROR_DEVICE,    /* the vendor's runtime failed; its own error calls tell why */
  WH_ERROR_NO_MEMORY, /* the device cannot give a heap of that size */
  WH_ERROR_IN_USE,    /* the heap holds live blocks */
  WH_ERROR_CORRUPT,   /* the heap's metadata contradicts itself */
  WH_ERROR_LEAK,      /* wh_check_leaks found some */
  WH_ERROR_UNCHECKED, /* the heap was set up at the level `basic`, which keeps no sites */
  WH_ERROR_FILE,      /* a profile could not be written; stderr says why */
} wh_status;

/* mapped = committed + fragmented + cached. */
typedef struct wh_usage {
  uint64_t mapped_bytes;     /* whole pages, held or remembered */
  uint64_t committed_bytes;  /* given to live blocks, in multiples of 16 */
  uint64_t fragmented_bytes; /* the rest of the pages that hold live blocks */
  uint64_t cached_bytes;     /* empty pages and freed spans that are reused first; any request can have them */
  uint64_t live_bytes;       /* as requested for large blocks; rounded up to 16 for small ones */
  uint64_t peak_bytes;       /* the most live_bytes has been */
  uint64_t live_blocks;
  uint64_t allocations, frees;
} wh_usage;

enum { WH_SIZE_CLASSES = 11 };

typedef struct wh_stats {
  uint64_t heap_bytes;     /* the heap's size */
  uint64_t capacity_bytes; /* the part that can hold blocks, and so the largest block */
  int counted;             /* if zero, allocations and frees are zero and peak_bytes is live_bytes */
  wh_usage total, small, large;
  /* classes[n] has the small blocks above 8 << n bytes, up to 16 << n. Classes share pages, so each is charged a part
   * of a page's fragmented bytes, in proportion to its blocks there, and none has cached bytes. */
  wh_usage classes[WH_SIZE_CLASSES];
} wh_stats;

/* Sets the heap up now. Needed only before a kernel that is launched through the driver API. */
wh_status wh_heap_prepare(void);

/* The rest wait for the device, and no other thread may launch on it until they return. */

/* As cudaDeviceSetLimit(cudaLimitMallocHeapSize, bytes). WARPHEAP_OPTIONS overrides both. */
wh_status wh_heap_set_size(size_t bytes);

/* Frees every block at once, and starts the statistics afresh. */
wh_status wh_heap_reset(void);

/* Proves the heap's counts against its bitmaps, and prints the first contradiction on stderr. */
wh_status wh_heap_check(void);

/* Linking this call turns on exact counting, which slows allocation. */
wh_status wh_heap_stats(wh_stats *stats);

/* The live blocks that one line of one kernel allocated with one label. Text that is not known is empty. */
typedef struct wh_site {
  const char *kernel, *label, *file;
  unsigned line;
  int64_t blocks, bytes; /* as requested. In a difference they may be negative */
} wh_site;

/* Blocks that are marked as kept, or suppressed, are left out. */
typedef struct wh_snapshot {
  int64_t blocks, bytes;
  size_t site_count;
  const wh_site *sites; /* largest first */
} wh_snapshot;

/* Linking these calls makes `leaks` the default level. Release each snapshot with wh_snapshot_free. */
wh_status wh_snapshot_take(wh_snapshot **snapshot);
wh_status wh_snapshot_diff(const wh_snapshot *before, const wh_snapshot *after, wh_snapshot **difference);
void wh_snapshot_free(wh_snapshot *snapshot);

/* Prints on stderr the sites that hold more than they did in `since`, which may be NULL, and returns WH_ERROR_LEAK if
 * there are any. */
wh_status wh_check_leaks(const wh_snapshot *since);

/* Writes the profile of this process so far. `name` may have %p, %h and %r, for the process, host and rank; NULL means
 * the option `profile`. Linking this call makes `counts` the default mode. */
wh_status wh_profile_write(const char *name);

#if __STDC_HOSTED__
void wh_print_stats(const wh_stats *stats, FILE *stream);
void wh_print_snapshot(const wh_snapshot *snapshot, FILE *stream);
#endif

#ifdef __cplusplus
}
#endif

#endif
