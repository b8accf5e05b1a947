#include "runtime/report.h"

#include <inttypes.h>
#include <string.h>

#include "runtime/snapshot.h"
#include "runtime/text.h"

/* The label is the program's text, so control characters must not reach the terminal. */
static void quote_label(const wh_fault *fault, char *quoted, size_t size) {
  snprintf(quoted, size, fault->label[0] ? " in \"%.*s\"" : "%.*s", WH_LABEL_BYTES - 1, fault->label);
  for (; *quoted; quoted++) {
    if ((unsigned char)*quoted < ' ' || *quoted == 0x7f) *quoted = '?';
  }
}

static bool read_usage(const wh_arena *arena, const wh_driver *driver, wh_stats *stats, uint64_t *refused) {
  if (!driver->begin()) return false;
  wh_snapshot snapshot;
  bool read = wh_snapshot_open(&snapshot, arena, driver);
  if (read) {
    *refused = snapshot.control->refused_bytes.value;
    read = wh_snapshot_stats(&snapshot, stats);
    wh_snapshot_close(&snapshot);
  }
  driver->end();
  return read;
}

static void report_refusal(const wh_arena *arena, int device, const wh_driver *driver, bool may_copy, uint64_t request,
                           const char *label) {
  char usage[256] = "";
  uint64_t refused = request;
  wh_stats stats;
  if (request > WH_LARGEST_HEAP) {
    wh_say("out of memory on device %d: a request for %" PRIu64
           " bytes%s returned NULL. The heap's limit is %s, and no "
           "heap can be that large: check how the size was computed.",
           device, request, label, wh_bytes_text(arena->size).text);
    return;
  }
  if (may_copy && driver && read_usage(arena, driver, &stats, &refused)) {
    /* Without running totals, the pages that were ever in use are what is known of the peak. */
    snprintf(usage, sizeof usage, " Peak use was %s%s; %s is live now, and %s was refused in all.",
             stats.counted ? "" : "about ",
             wh_bytes_text(stats.counted ? stats.total.peak_bytes : stats.total.mapped_bytes).text,
             wh_bytes_text(stats.total.live_bytes).text, wh_bytes_text(refused).text);
  }
  uint64_t mebibytes = 1;
  uint64_t needed = arena->size + (refused > request ? refused : request);
  while (mebibytes << 20 < needed + needed / 4 && mebibytes << 20 < WH_LARGEST_HEAP) mebibytes *= 2;
  wh_say("out of memory on device %d: a request for %" PRIu64
         " bytes%s returned NULL. The heap's limit is %s.%s\n"
         "  Raise it with WARPHEAP_OPTIONS=heap_size=%" PRIu64 "%s%s%s. Later NULLs are not reported.",
         device, request, label, wh_bytes_text(arena->size).text, usage,
         mebibytes < 1024 ? mebibytes : mebibytes / 1024, mebibytes < 1024 ? "M" : "G", driver ? ", or with " : "",
         driver ? driver->limit_call : "");
}

static void report_bad_free(const char *kind, int device, uint64_t pointer, const char *label, const char *cause,
                            const char *advice) {
  wh_say("%s on device %d: 0x%" PRIx64 "%s %s.%s The call was ignored, and later ones like it are not reported.", kind,
         device, pointer, label, cause, advice);
}

void wh_report_faults(wh_arena *arena, int device, const wh_driver *driver, bool may_copy) {
  for (int kind = 0; arena->faults && kind < WH_FAULT_KINDS; kind++) {
    const wh_fault *fault = &arena->faults->first[kind];
    if (arena->reported[kind] || !__atomic_load_n(&fault->recorded, __ATOMIC_ACQUIRE)) continue;
    arena->reported[kind] = true;
    char label[WH_LABEL_BYTES + 8];
    quote_label(fault, label, sizeof label);
    switch ((wh_fault_kind)kind) {
      case WH_FAULT_DOUBLE_FREE:
        report_bad_free("double free", device, fault->value, label, "is not allocated", "");
        break;
      case WH_FAULT_INTERIOR_FREE:
        report_bad_free("invalid free", device, fault->value, label, "is not the start of a block", "");
        break;
      case WH_FAULT_FOREIGN_FREE:
        report_bad_free("invalid free", device, fault->value, label, "is not in the heap",
                        driver ? driver->foreign_advice : "");
        break;
      case WH_FAULT_OUT_OF_MEMORY:
        report_refusal(arena, device, driver, may_copy, fault->value, label);
        break;
      case WH_FAULT_STACK_ORDER:
        report_bad_free("stack order", device, fault->value, label, "is not the thread's last frame, with its size",
                        "");
        break;
      case WH_FAULT_STACK_EXHAUSTED:
      case WH_FAULT_NO_FALLBACK:
        wh_say(
            "the kernel on device %d was ended: the heap of %s has no room for %s %s. Raise heap_size in "
            "WARPHEAP_OPTIONS.",
            device, wh_bytes_text(arena->size).text,
            kind == WH_FAULT_NO_FALLBACK ? "an allocation that may not fail, of" : "a thread's stack to grow by",
            wh_bytes_text(fault->value).text);
        break;
      default:
        wh_say("bad alignment on device %d: %" PRIu64 "%s is not a power of two, so the call returned NULL.", device,
               fault->value, label);
    }
  }
}
