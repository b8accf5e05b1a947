/* What the levels above `basic`, the trace and failure injection keep on the device. Device and host code both include
 * this; docs/design.md explains it. */
#ifndef WH_SAFE_CHECKS_H
#define WH_SAFE_CHECKS_H

#include "heap/layout.h"

typedef enum wh_level { WH_BASIC, WH_LEAKS, WH_FULL } wh_level;

enum {
  WH_LABEL_BYTES = 112,
  WH_PLACE_BYTES = 256,
  WH_SITE_BITS = 12,
  WH_SITES = 1 << WH_SITE_BITS, /* site zero stands for all that found the table full */
  WH_TALLIES = 1024,
  WH_SHARD_NUMBER = 16, /* copies of a word that every warp would otherwise wait for */
  WH_CACHED_SITES = 1024,
  WH_TRACE_EVENTS = 1 << 19,
};

WH_LAYOUT uint64_t wh_hash_on(uint64_t hash, char letter) { return (hash ^ (unsigned char)letter) * 0x100000001b3U; }

/* FNV-1a, over as much of a label as is kept. It ends at `stop` too. */
WH_LAYOUT uint64_t wh_label_hash(const char *label, char stop) {
  uint64_t hash = 0xcbf29ce484222325U;
  for (uint32_t n = 0; n < WH_LABEL_BYTES - 1 && label[n] && label[n] != stop; n++) hash = wh_hash_on(hash, label[n]);
  return hash;
}

/* ---- A site's key: hash << 17 | variant << 12 | account ----
 *
 * Sites whose text is the same but for their kernel share an account, in a profile. There, a variant below those of
 * frees says that the site's blocks take whole units of 16 << variant bytes. */
constexpr int WH_VARIANT_BITS = 5;
enum { WH_LAST_UNIT = 29, WH_ANY_FREE, WH_MARKED_FREE };
WH_LAYOUT uint32_t wh_account_of(uint32_t key) { return key % WH_SITES; }
WH_LAYOUT uint32_t wh_variant_of(uint32_t key) { return (key >> WH_SITE_BITS) % (1 << WH_VARIANT_BITS); }

/* What a call needs of its site: site << 17 | variant << 12 | account. */
typedef uint32_t wh_handle;
constexpr int WH_HANDLE_SITE_SHIFT = WH_SITE_BITS + WH_VARIANT_BITS;
constexpr int WH_HANDLE_BITS = WH_HANDLE_SITE_SHIFT + WH_SITE_BITS;
WH_LAYOUT uint32_t wh_site_in(wh_handle handle) { return handle >> WH_HANDLE_SITE_SHIFT; }
WH_LAYOUT wh_handle wh_make_handle(uint32_t site, uint64_t key) {
  return site << WH_HANDLE_SITE_SHIFT | (uint32_t)key % (1 << WH_HANDLE_SITE_SHIFT);
}

/* ---- Who made a call: (block + 1) << 22 | thread << 12 | site. Blocks and threads are numbered x first. ---- */
typedef uint64_t wh_who;
enum { WH_THREAD_BITS = 10, WH_WHO_BITS = 47, WH_LAST_BLOCK = (1 << 25) - 2 /* stands for all later ones too */ };

WH_LAYOUT wh_who wh_make_who(uint32_t site, uint64_t block, uint32_t thread) {
  uint64_t number = (block < WH_LAST_BLOCK ? block : (uint64_t)WH_LAST_BLOCK) + 1;
  return (number << WH_THREAD_BITS | thread) << WH_SITE_BITS | site;
}
WH_LAYOUT uint32_t wh_site_of(wh_who who) { return (uint32_t)who % WH_SITES; }
WH_LAYOUT uint32_t wh_thread_of(wh_who who) { return ((uint32_t)who >> WH_SITE_BITS) % (1 << WH_THREAD_BITS); }
WH_LAYOUT uint32_t wh_block_of(wh_who who) { return (uint32_t)(who >> WH_SITE_BITS >> WH_THREAD_BITS) - 1; }
WH_LAYOUT wh_who wh_who_in(uint64_t word) { return word % ((uint64_t)1 << WH_WHO_BITS); }

/* ---- The shadow: a word for each granule of the heap ----
 *
 * The word of the address that the program was given is the block's record: state << 62 | size << 47 | who.
 * At `basic` only a profile keeps records, and they have the site's handle in place of who.
 * The next word is its annex: free's site << 46 | log2(front) << 40 | size. It is written if the size does not fit the
 * record, and at `full` also by a free, and for a block with more than a granule in front of that address.
 * The word of such a block's first granule then says how far that is. */
typedef enum wh_block_state { WH_NO_RECORD, WH_FREED, WH_KEPT, WH_LIVE } wh_block_state;
enum { WH_STATE_SHIFT = 62, WH_SIZE_IN_ANNEX = 0x7fff, WH_FRONT_SHIFT = 40, WH_FREE_SITE_SHIFT = 46 };
constexpr uint64_t WH_HELD = (uint64_t)1 << 63;
constexpr uint64_t WH_FRONT_MARK = (uint64_t)1 << 61;

WH_LAYOUT bool wh_needs_annex(uint64_t size, uint64_t front) { return size >= WH_SIZE_IN_ANNEX || front > WH_GRANULE; }
WH_LAYOUT uint64_t wh_make_record(uint64_t size, uint64_t front, wh_who who) {
  uint64_t field = wh_needs_annex(size, front) ? (uint64_t)WH_SIZE_IN_ANNEX : size;
  return (uint64_t)WH_LIVE << WH_STATE_SHIFT | field << WH_WHO_BITS | who;
}
WH_LAYOUT bool wh_has_annex(uint64_t record) { return (record >> WH_WHO_BITS & WH_SIZE_IN_ANNEX) == WH_SIZE_IN_ANNEX; }
WH_LAYOUT wh_block_state wh_state_of(uint64_t record) { return (wh_block_state)(record >> WH_STATE_SHIFT); }
WH_LAYOUT bool wh_is_held(uint64_t record) { return (record & WH_HELD) != 0; }
WH_LAYOUT uint64_t wh_with_state(uint64_t record, wh_block_state state) {
  return record << 2 >> 2 | (uint64_t)state << WH_STATE_SHIFT;
}
WH_LAYOUT uint64_t wh_size_of(uint64_t record, uint64_t annex) {
  return wh_has_annex(record) ? annex % ((uint64_t)1 << WH_FRONT_SHIFT) : record >> WH_WHO_BITS & WH_SIZE_IN_ANNEX;
}
WH_LAYOUT uint64_t wh_front_of(uint64_t record, uint64_t annex) {
  return wh_has_annex(record) ? (uint64_t)1 << (annex >> WH_FRONT_SHIFT & 63) : (uint64_t)WH_GRANULE;
}
/* From the word of a block's first granule. */
WH_LAYOUT uint64_t wh_front_from_start(uint64_t word) {
  return word / WH_FRONT_MARK == 1 ? word % WH_FRONT_MARK : (uint64_t)WH_GRANULE;
}
WH_LAYOUT uint32_t wh_free_site_of(uint64_t annex) { return (uint32_t)(annex >> WH_FREE_SITE_SHIFT) % WH_SITES; }

/* Whether a request gets a span, and what it takes from the heap, at `basic`. */
WH_LAYOUT bool wh_needs_span(uint64_t size, uint64_t alignment) { return size > WH_PAGE || alignment >= WH_PAGE; }
WH_LAYOUT uint64_t wh_body_bytes(uint64_t size) { return wh_whole_granules(size ? size : 1); }
WH_LAYOUT uint64_t wh_footprint(uint64_t size, uint64_t alignment) {
  return wh_needs_span(size, alignment) ? (uint64_t)wh_pages_for(size ? size : 1) * WH_PAGE : wh_body_bytes(size);
}

/* ---- At `full`, guard bytes fill the granule before a block, the rest of its last granule, and the one after. A free
 * turns the guards and the block to poison. ---- */
enum { WH_FRESH_BYTE = 0xbe, WH_GUARD_BYTE = 0xfa, WH_POISON_BYTE = 0xfd };

/* Freed blocks wait in rings, for sizes up to 64 bytes, 256 bytes, and so on. Each holds wh_heap.ring_bytes, a
 * power of four, at most. Larger blocks go back to the heap at once. */
enum { WH_RINGS = 11, WH_FIRST_RING_SHIFT = 6 };
WH_LAYOUT uint32_t wh_ring_length(uint32_t ring_bytes, uint32_t ring) {
  return ring_bytes >> (WH_FIRST_RING_SHIFT + 2 * ring);
}
/* The rings lie one after another, the longest last. */
WH_LAYOUT uint32_t wh_ring_slots(uint32_t ring_bytes) { return 2 * wh_ring_length(ring_bytes, 0); }

/* In sectors of their own, since atomics on one sector run in series. */
typedef struct wh_sums {
  uint64_t blocks, padding[3], bytes, more_padding[3];
} wh_sums;

typedef struct wh_checks {
  /* These start afresh when the heap is reset. */
  wh_line charged; /* at `full`, the footprints of the live blocks */
  wh_line ring_ends[WH_RINGS];

  wh_line calls; /* that injection has considered */
  wh_line events;
  uint64_t site_keys[WH_SITES], account_keys[WH_SITES];
  uint64_t site_cache[WH_SHARD_NUMBER][WH_CACHED_SITES]; /* the upper bits of a key, and its handle */
  uint64_t tally_keys[WH_TALLIES];
  uint64_t logged[WH_TALLIES]; /* the first finding has reached the host */
  wh_sums sums[WH_TALLIES];
  uint64_t dropped[8];
} wh_checks;

#endif
