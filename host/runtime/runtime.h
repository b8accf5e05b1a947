/* The shared runtime, as modules call it. Any thread may; each call concerns its current device. */
#ifndef WH_RUNTIME_RUNTIME_H
#define WH_RUNTIME_RUNTIME_H

#include <warpheap/warpheap.h>

#include "runtime/driver.h"

#pragma GCC visibility push(default)

void wh_runtime_attach(wh_module *module);
void wh_runtime_detach(wh_module *module);

/* Defaults that a program changes by what it links. The last three hold on devices that have had no heap yet. */
typedef enum wh_wish {
  WH_WANTS_COUNTS = 1,  /* running totals, in heaps that are set up or reset from now on */
  WH_WANTS_SITES = 2,   /* the level `leaks` */
  WH_WANTS_GUARDS = 4,  /* the level `full` */
  WH_WANTS_PROFILE = 8, /* the mode `counts` */
} wh_wish;

void wh_runtime_want(wh_wish wish);

/* A wh_kind by its name in reports; or, with a message, -1. */
int wh_runtime_kind_named(const char *name);

/* Counts the blocks in the findings that no earlier call took, other than leaks. `kinds` has a bit for each wh_kind
 * that counts. Negative if the device fails. */
int64_t wh_runtime_take_findings(wh_module *module, unsigned kinds, bool prints);

/* Static records of sites: those of a linker section, and that of a device variable if it is a site's mark. */
void wh_add_site_section(const wh_site_record_ *start, const wh_site_record_ *end);
void wh_add_mangled_site(const char *name);
int wh_add_spelled_site_(int kind, const uint64_t *words);

/* Before a launch. After the first it only compares a few words. While checking, it may raise the shared memory of
 * `launch`, which has no kernel for a graph, and is NULL if nothing is launched. */
wh_status wh_runtime_prepare(wh_module *module, wh_launch *launch);

/* Prints the faults that kernels have recorded and that were not printed yet. It creates no context. */
void wh_runtime_report(wh_module *module);

/* The same for all devices, from a handler of SIGABRT. It calls no driver. */
void wh_runtime_report_abort(void);

/* Before the device is reset. */
void wh_runtime_forget(wh_module *module);

/* The bytes that were added to every thread's call stack, which the program is not to see in its limit. */
size_t wh_runtime_stack_reserve(wh_module *module);

wh_status wh_runtime_set_size(wh_module *module, size_t bytes);
wh_status wh_runtime_get_size(wh_module *module, size_t *bytes);
wh_status wh_runtime_reset(wh_module *module);
wh_status wh_runtime_check(wh_module *module);
wh_status wh_runtime_stats(wh_module *module, wh_stats *stats);
wh_status wh_runtime_snapshot(wh_module *module, wh_snapshot **result);
wh_status wh_runtime_check_leaks(wh_module *module, const wh_snapshot *since);
wh_status wh_runtime_write_profile(wh_module *module, const char *name);

#pragma GCC visibility pop

#endif
