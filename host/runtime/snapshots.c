/* The program's own snapshots of live blocks. */
#include <stdlib.h>

#include "runtime/state.h"

#define PUBLIC __attribute__((visibility("default")))

typedef struct holder {
  wh_snapshot shown;
  wh_findings_list list;
  wh_site sites[];
} holder;

static const wh_findings_list *list_of(const wh_snapshot *shown) { return &((const holder *)shown)->list; }

/* Takes the list over. */
static wh_status publish(wh_findings_list list, wh_snapshot **result) {
  holder *made = malloc(sizeof *made + list.count * sizeof *made->sites);
  *result = (wh_snapshot *)made;
  if (!made) {
    free(list.items);
    return WH_ERROR_NO_MEMORY;
  }
  made->list = list;
  made->shown = (wh_snapshot){.site_count = list.count, .sites = made->sites};
  for (size_t n = 0; n < list.count; n++) {
    const wh_finding *live = &list.items[n];
    const wh_origin *origin = &live->allocated;
    made->sites[n] = (wh_site){origin->kernel, origin->label, origin->file, origin->line, live->blocks, live->bytes};
    made->shown.blocks += live->blocks;
    made->shown.bytes += live->bytes;
  }
  return WH_OK;
}

wh_status wh_runtime_snapshot(wh_module *module, wh_snapshot **result) {
  wh_call call;
  *result = nullptr;
  wh_status status = wh_enter_idle_heap(&call, module);
  if (status != WH_OK) return status;
  const wh_journal *journal = call.device->watch.journal;
  if (call.device->arena.heap.level == WH_BASIC) {
    status = WH_ERROR_UNCHECKED;
  } else if (!wh_census_of(&call, WH_MEANWHILE)) {
    status = WH_ERROR_DEVICE;
  } else {
    status = publish(wh_live_sites(journal, wh_last_census(journal), wh_the_suppressions), result);
  }
  pthread_mutex_unlock(&wh_lock);
  return status;
}

static wh_findings_list subtract(const wh_snapshot *before, const wh_snapshot *after) {
  wh_findings_list list = {};
  for (size_t n = 0; after && n < after->site_count; n++) *wh_append(&list) = list_of(after)->items[n];
  for (size_t n = 0; before && n < before->site_count; n++) {
    wh_finding *gone = wh_append(&list);
    *gone = list_of(before)->items[n];
    gone->blocks = -gone->blocks;
    gone->bytes = -gone->bytes;
  }
  for (size_t n = 0; before && n < list.count; n++) list.items[n].allocated.has_thread = false;
  wh_group_findings(&list);
  return list;
}

PUBLIC wh_status wh_snapshot_diff(const wh_snapshot *before, const wh_snapshot *after, wh_snapshot **difference) {
  return publish(subtract(before, after), difference);
}

PUBLIC void wh_snapshot_free(wh_snapshot *snapshot) {
  if (snapshot) free(list_of(snapshot)->items);
  free(snapshot);
}

PUBLIC void wh_print_snapshot(const wh_snapshot *snapshot, FILE *stream) {
  wh_print_sites(stream, list_of(snapshot), SIZE_MAX);
}

wh_status wh_runtime_check_leaks(wh_module *module, const wh_snapshot *since) {
  wh_snapshot *now = nullptr;
  wh_status status = wh_runtime_snapshot(module, &now);
  if (status != WH_OK) return status;
  wh_report report = {.findings = subtract(since, now)};
  wh_findings_list *grown = &report.findings;
  size_t kept = 0;
  for (size_t n = 0; n < grown->count; n++) {
    if (grown->items[n].blocks > 0 || grown->items[n].bytes > 0) grown->items[kept++] = grown->items[n];
  }
  grown->count = kept;
  wh_print_findings(stderr, grown, nullptr);
  wh_print_summary(stderr, &report, 1);
  wh_release_report(&report);
  wh_snapshot_free(now);
  return kept ? WH_ERROR_LEAK : WH_OK;
}
