/* The collectives that lanes.h builds from votes and shuffles, against the emulator's own, on random masks. */
#define WH_EMU_VOTES_AND_SHUFFLES_ONLY
#include "port/lanes.h"

#include "cmocka_with_prerequisites.h"
#include "scenario.h"

static __global__ void compare(uint64_t lanes, uint32_t seed, unsigned *wrong) {
  if (!(lanes >> threadIdx.x & 1)) return;
  uint32_t range = seed % 2 ? 5 : 100000;
  uint32_t value = mix(seed + threadIdx.x) % range;
  uint32_t below = 0;
  for (unsigned lane = 0; lane < threadIdx.x; lane++) below += lanes >> lane & 1 ? mix(seed + lane) % range : 0;
  bool agree = wh_sum_below(lanes, value) == below;
  agree &= wh_sum(lanes, value) == wh_emu_sum(lanes, value);
  agree &= wh_greatest(lanes, value) == wh_emu_greatest(lanes, value);
  agree &= wh_match(lanes, value) == wh_emu_match(lanes, value);
  agree &= wh_join_bits(lanes, threadIdx.x < 32 ? 1U << threadIdx.x : 0) == (uint32_t)lanes;
  *wrong += !agree;
}

static void built_collectives_agree_with_native_ones(void **state) {
  (void)state;
  unsigned wrong = 0;
  for (uint32_t seed = 0; seed < 400; seed++) {
    unsigned width = seed / 2 % 2 ? 64 : 32;
    uint64_t lanes = seed < 4 ? UINT64_MAX : wh_join(mix(seed), mix(~seed));
    for (uint32_t thinning = 0; thinning < seed % 5 && seed >= 4; thinning++)
      lanes &= wh_join(mix(seed * 7 + thinning), mix(seed * 9 + thinning));
    wh_emu_set_lanes(width);
    WH_LAUNCH(compare, 1, width, lanes & UINT64_MAX >> (64 - width), seed, &wrong);
  }
  assert_int_equal(wh_emu_last_error(), WH_EMU_OK);
  assert_int_equal(wrong, 0);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(built_collectives_agree_with_native_ones)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
