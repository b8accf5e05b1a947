/* A profile's figures by launch. A long run joins neighbouring points, and runs merge launch by launch. */
#include "profile/profile.h"

static const wh_point no_point = {.fragmented_size = -1};

unsigned wh_point_shift(uint64_t launch_number) {
  unsigned shift = 0;
  while (launch_number && (launch_number - 1) >> shift >= WH_MOST_POINTS) shift++;
  return shift;
}

size_t wh_point_number(uint64_t launch_number) {
  return launch_number ? ((launch_number - 1) >> wh_point_shift(launch_number)) + 1 : 0;
}

static bool outranks(const wh_point *a, const wh_point *b) {
  if (a->peak_size != b->peak_size) return a->peak_size > b->peak_size;
  return a->kernel && (!b->kernel || wh_compare_identities(&a->kernel->is, &b->kernel->is) > 0);
}

static void join(wh_point *into, const wh_point *point) {
  if (outranks(point, into)) into->peak_size = point->peak_size, into->kernel = point->kernel;
  if (point->live_size > into->live_size) into->live_size = point->live_size;
  if (point->fragmented_size > into->fragmented_size) into->fragmented_size = point->fragmented_size;
}

void wh_extend_timeline(wh_profile *profile, uint64_t launch_number) {
  uint64_t before = profile->totals[WH_LAUNCH_NUMBER];
  if (launch_number <= before) return;
  unsigned more = (wh_point_shift(launch_number) - wh_point_shift(before)) % 64;
  size_t old_number = wh_point_number(before);
  for (size_t n = 1; more && n < old_number; n++) {
    wh_point point = profile->points[n];
    profile->points[n] = no_point;
    join(&profile->points[n >> more], &point);
  }
  for (size_t n = old_number; n < wh_point_number(launch_number); n++) profile->points[n] = no_point;
  profile->totals[WH_LAUNCH_NUMBER] = launch_number;
}

void wh_merge_point(wh_profile *profile, uint64_t launch, wh_point point) {
  wh_extend_timeline(profile, launch + 1);
  join(&profile->points[launch >> wh_point_shift(profile->totals[WH_LAUNCH_NUMBER])], &point);
}
