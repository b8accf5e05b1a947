#include "runtime/report.h"

#include <inttypes.h>

#include "findings/findings.h"
#include "runtime/text.h"
#include "runtime/view.h"

static void quote_label(const wh_fault *fault, char *quoted, size_t size) {
  char clean[WH_LABEL_BYTES];
  wh_clean_text(clean, sizeof clean, fault->label, true);
  snprintf(quoted, size, *clean ? " in \"%s\"" : "%s", clean);
}

static bool read_use(const wh_arena *arena, const wh_driver *driver, wh_use *use) {
  if (!driver->begin()) return false;
  wh_view view;
  bool read = wh_view_open(&view, arena, driver);
  if (read) {
    read = wh_view_use(&view, use);
    wh_view_close(&view);
  }
  driver->end();
  return read;
}

static void report_refusal(const wh_arena *arena, int device, const wh_driver *driver, bool may_copy, uint64_t request,
                           const char *label) {
  char usage[256] = "";
  wh_use use = {};
  if (request > WH_LARGEST_HEAP) {
    wh_say("out of memory on device %d: a request for %" PRIu64
           " bytes%s returned NULL. The heap's limit is %s, and no "
           "heap can be that large: check how the size was computed.",
           device, request, label, wh_bytes_text(arena->size).text);
    return;
  }
  if (may_copy && driver && read_use(arena, driver, &use)) {
    snprintf(usage, sizeof usage, " Peak use was %s%s; %s is live now, and %s was refused in all.",
             arena->heap.counting ? "" : "about ", wh_bytes_text(use.peak_bytes).text,
             wh_bytes_text(use.live_bytes).text, wh_bytes_text(use.refused_bytes).text);
  }
  uint64_t size = wh_size_to_try(arena->size, use.refused_bytes > request ? use.refused_bytes : request);
  wh_say("out of memory on device %d: a request for %" PRIu64
         " bytes%s returned NULL. The heap's limit is %s.%s\n"
         "  Raise it with WARPHEAP_OPTIONS=heap_size=%s%s%s. Later NULLs are not reported; `warpheap run` tells who "
         "holds the heap.",
         device, request, label, wh_bytes_text(arena->size).text, usage, wh_option_text(size).text,
         driver ? ", or with " : "", driver ? driver->limit_call : "");
}

static void report_bad_free(const char *kind, int device, uint64_t pointer, const char *label, const char *cause,
                            const char *advice) {
  wh_say("%s on device %d: 0x%" PRIx64 "%s %s.%s The call was ignored, and later ones like it are not reported.", kind,
         device, pointer, label, cause, advice);
}

void wh_report_faults(wh_arena *arena, const wh_log *log, int device, const wh_driver *driver, bool may_copy,
                      bool has_reader) {
  for (int kind = 0; kind < WH_FAULT_KINDS; kind++) {
    const wh_fault *fault = &log->first[kind];
    if (arena->reported[kind] || !__atomic_load_n(&fault->recorded, __ATOMIC_ACQUIRE)) continue;
    arena->reported[kind] = true;
    if (has_reader && kind < WH_FAULT_BAD_ALIGNMENT) continue;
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
