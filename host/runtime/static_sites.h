/* The sites that the program was compiled with, whether or not they run. Any thread may call these, at any time. */
#ifndef WH_RUNTIME_STATIC_SITES_H
#define WH_RUNTIME_STATIC_SITES_H

#include <warpheap/warpheap.h>

#include "profile/profile.h"

/* A linker need not pad the last record of a section to its full size. */
static inline size_t wh_site_record_number(const void *start, const void *end) {
  return ((uintptr_t)end - (uintptr_t)start + sizeof(wh_site_record_) - 1) / sizeof(wh_site_record_);
}

/* Adds them all, unreached. */
void wh_add_static_sites(wh_profile *profile);

/* Gives each site that has no function that of a static one on its line. */
void wh_name_functions(wh_profile *profile);

#endif
