/* The report as JSON. docs/debugging.md lists the fields. */
#include <inttypes.h>
#include <sys/wait.h>

#include "cli/job.h"
#include "cli/json.h"

static json_t *origin_json(const wh_origin *origin) {
  return json_pack("{sosososososo}", "kernel", wh_text_or_null(origin->kernel), "label", wh_text_or_null(origin->label),
                   "file", wh_text_or_null(origin->file), "line", wh_number_if(*origin->file, origin->line), "block",
                   wh_number_if(origin->has_thread, origin->block), "thread",
                   wh_number_if(origin->has_thread, origin->thread));
}

static json_t *finding_json(json_t *object, const wh_report *report, const wh_finding *finding) {
  json_object_update_new(
      object, json_pack("{sIsI}", "bytes", (json_int_t)finding->bytes, "blocks", (json_int_t)finding->blocks));
  json_object_update_new(object, origin_json(wh_main_origin(finding)));
  json_object_update_new(object, json_pack("{sisi}", "pid", report->journal->pid, "device", report->journal->device));
  return object;
}

static void append_sites(json_t *array, const wh_report *report, const wh_findings_list *sites) {
  for (size_t n = 0; n < sites->count; n++)
    json_array_append_new(array, finding_json(json_object(), report, &sites->items[n]));
}

static json_t *shortage_json(const wh_report *report, const wh_finding *finding) {
  const wh_use *use = report->shortage ? report->shortage : &(wh_use){.heap_bytes = report->journal->heap_bytes};
  bool known = report->shortage != nullptr;
  json_t *holders = json_array();
  append_sites(holders, report, &report->holders);
  return json_pack("{sososososososo}", "request", wh_number(finding->size), "heap_bytes", wh_number(use->heap_bytes),
                   "live_bytes", wh_number_if(known, use->live_bytes), "cached_bytes",
                   wh_number_if(known, use->cached_bytes), "fragmented_bytes",
                   wh_number_if(known, use->fragmented_bytes), "heap_size_to_try",
                   wh_number_if(report->size_to_try, report->size_to_try), "holders", holders);
}

static json_t *whole_finding_json(const wh_report *report, const wh_finding *finding) {
  json_t *object = finding_json(json_pack("{ss}", "kind", wh_kind_names[finding->kind]), report, finding);
  if (finding->kind == WH_OUT_OF_MEMORY) {
    json_object_update_new(object, shortage_json(report, finding));
    return object;
  }
  json_object_set_new(object, "address", json_sprintf("0x%" PRIx64, finding->address));
  if (finding->kind == WH_LEAK || finding->kind == WH_STACK_ORDER) return object;
  if (finding->allocated.is_known) json_object_set_new(object, "offset", json_integer(finding->offset));
  const wh_origin *freed = finding->called.is_known ? &finding->called : &finding->earlier_free;
  if (freed->is_known) json_object_set_new(object, "free", origin_json(freed));
  if (finding->kind == WH_DOUBLE_FREE && finding->earlier_free.is_known)
    json_object_set_new(object, "first_free", origin_json(&finding->earlier_free));
  return object;
}

bool wh_write_json(FILE *stream, const wh_job *job, const int *status) {
  json_t *findings = json_array();
  json_t *live = json_array();
  json_t *heaps = json_array();
  uint64_t suppressed = 0;
  uint64_t dropped = 0;
  bool is_complete = job->processes && !job->unreadable;
  for (const wh_report *report = job->reports; report < job->reports + job->count; report++) {
    const wh_journal *journal = report->journal;
    for (size_t n = 0; n < report->findings.count; n++)
      json_array_append_new(findings, whole_finding_json(report, &report->findings.items[n]));
    append_sites(live, report, &report->live);
    json_array_append_new(
        heaps, json_pack("{sisosisssIsbso}", "pid", journal->pid, "program", wh_text_or_null(journal->program),
                         "device", journal->device, "level", wh_level_names[journal->level], "heap_bytes",
                         (json_int_t)journal->heap_bytes, "complete", report->is_complete, "snapshot_at",
                         wh_number_if(report->snapshot_at, (uint64_t)report->snapshot_at)));
    suppressed += report->suppressed;
    dropped += report->dropped;
    is_complete &= report->is_complete;
  }
  int ended = status ? *status : 0;
  json_t *all =
      json_pack("{sosososIsIsbsbsoso}", "findings", findings, "live", live, "heaps", heaps, "suppressed",
                (json_int_t)suppressed, "dropped", (json_int_t)dropped, "linked", job->processes > 0, "complete",
                is_complete, "exit_status", wh_number_if(status && WIFEXITED(ended), (uint64_t)WEXITSTATUS(ended)),
                "signal", wh_number_if(WIFSIGNALED(ended), (uint64_t)WTERMSIG(ended)));
  wh_profile *profile = wh_job_profile(job);
  wh_summary summary = wh_summarise(profile);
  json_object_update_new(all, wh_entries_json(&summary));
  wh_release_summary(&summary);
  wh_free_profile(profile);
  return wh_dump_json(stream, all);
}
