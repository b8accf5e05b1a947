/* WARPHEAP_OPTIONS: name=value pairs between colons, commas or spaces, as in ASAN_OPTIONS. */
#ifndef WH_RUNTIME_OPTIONS_H
#define WH_RUNTIME_OPTIONS_H

#include <stddef.h>
#include <stdint.h>

typedef struct wh_option {
  bool given;
  uint64_t value;
  const char *text; /* within the parsed text, for those whose `value` is its length */
} wh_option;

typedef struct wh_options {
  wh_option heap_size, stack_reserve;
  wh_option count, check, trace, suppressions, profile, profile_mode;
  wh_option fail_nth, fail_rate /* in 2^32nds */, fail_label, fail_seed;
} wh_options;

/* On failure, `problem` names the cause. A later pair overrides an earlier one. */
bool wh_parse_options(const char *text, wh_options *options, char *problem, size_t problem_size);

/* From the environment. On failure it has said why. */
bool wh_read_options(wh_options *options);

/* A size alone, as other variables have. */
bool wh_parse_size(const char *text, uint64_t *value);

#endif
