/* Which heap calls a chain makes. The device sources are compiled apart here, so that the linker can wrap them. */
#include <string.h>
#include <warpheap/stack.h>

#include "cmocka_with_prerequisites.h"
#include "scenario.h"

#define NEW "Warp master slot allocation;"
#define FAILED "Failed reuse;"
#define TRIMMED "Old slot not required;"
#define END "Sharing environment end;"

static char calls[1024];
static unsigned calling_lane;

static void note(const char *label) {
  snprintf(calls + strlen(calls), sizeof calls - strlen(calls), "%s;", label);
  calling_lane = wh_emu_self()->lane;
}

void *__real_wh_malloc_at_(size_t size, const char *label, const char *place);
void *__wrap_wh_malloc_at_(size_t size, const char *label, const char *place) {
  note(label);
  return __real_wh_malloc_at_(size, label, place);
}

void *__real_wh_free_at_(void *p, const char *label, const char *place);
void *__wrap_wh_free_at_(void *p, const char *label, const char *place) {
  note(label);
  return __real_wh_free_at_(p, label, place);
}

#define POP ((size_t)1)

/* The lanes from `first_lane` on take each step: a size to push, or POP. A zero ends the steps. */
static __global__ void follow(const size_t *steps, unsigned first_lane) {
  if (threadIdx.x < first_lane) return;
  void *frames[8] = {NULL};
  size_t sizes[8] = {0};
  unsigned depth = 0;
  wh_stack stack;
  wh_stack_begin(&stack);
  for (; *steps; steps++) {
    __syncwarp(UINT64_MAX);
    if (*steps != POP) {
      sizes[depth] = *steps;
      frames[depth++] = wh_stack_push(&stack, *steps);
    } else if (depth) {
      depth--;
      wh_stack_pop(&stack, frames[depth], sizes[depth]);
    }
  }
  __syncwarp(UINT64_MAX);
  wh_stack_end(&stack);
}

static void expect_calls(const char *expected, const size_t *steps) {
  for (unsigned lanes = 32; lanes <= 64; lanes *= 2) {
    for (unsigned first_lane = 0; first_lane < 10; first_lane += 7) {
      wh_emu_set_lanes(lanes);
      calls[0] = '\0';
      WH_LAUNCH(follow, 1, lanes, steps, first_lane);
      assert_int_equal(wh_emu_last_error(), WH_EMU_OK);
      assert_string_equal(calls, expected);
      if (*expected) assert_int_equal(calling_lane, first_lane);
    }
  }
}
#define EXPECT_CALLS(expected, ...) ((void)state, expect_calls(expected, (const size_t[]){__VA_ARGS__, 0}))

static void an_unused_stack_makes_no_call(void **state) { EXPECT_CALLS("", 0); }
static void the_lowest_active_lane_grows_for_the_warp(void **state) { EXPECT_CALLS(NEW END, 16, 16, POP, POP); }
static void the_end_returns_every_slot(void **state) { EXPECT_CALLS(NEW NEW NEW END END END, 64, 1000, 9000); }

static void a_next_slot_that_is_large_enough_is_reused(void **state) {
  EXPECT_CALLS(NEW NEW END END, 64, 1000, POP, POP, 64, 900, POP, POP, 64, 1000);
}

static void a_next_slot_that_is_too_small_is_replaced(void **state) {
  EXPECT_CALLS(NEW NEW FAILED NEW END END, 64, 1000, POP, 5000);
}

static void a_slot_beyond_the_next_is_trimmed(void **state) {
  EXPECT_CALLS(NEW NEW NEW TRIMMED END END, 64, 1000, 9000, POP, POP, POP);
}

static void a_chain_that_was_trimmed_comes_back_in_one_slot(void **state) {
  EXPECT_CALLS(NEW NEW NEW TRIMMED FAILED NEW END END, 64, 1000, 9000, POP, POP, POP, 64, 1000, 9000, POP, POP, POP, 64,
               1000, 9000);
}

static void exhaustion_ends_the_launch(void **state) {
  (void)state;
  static const size_t sizes[] = {256 * MIB, 16 * GIB, SIZE_MAX - 40, SIZE_MAX};
  for (size_t n = 0; n < sizeof sizes / sizeof *sizes; n++) {
    const size_t steps[] = {64, sizes[n], 0};
    WH_LAUNCH(follow, 1, 32, steps, 0);
    assert_int_equal(wh_emu_last_error(), WH_EMU_TRAP);
    assert_int_equal(wh_heap_reset(), WH_OK);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(an_unused_stack_makes_no_call),
      cmocka_unit_test(the_lowest_active_lane_grows_for_the_warp),
      cmocka_unit_test(the_end_returns_every_slot),
      cmocka_unit_test(a_next_slot_that_is_large_enough_is_reused),
      cmocka_unit_test(a_next_slot_that_is_too_small_is_replaced),
      cmocka_unit_test(a_slot_beyond_the_next_is_trimmed),
      cmocka_unit_test(a_chain_that_was_trimmed_comes_back_in_one_slot),
      cmocka_unit_test(exhaustion_ends_the_launch),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
