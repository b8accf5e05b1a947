/* cmocka tests of kernels on the emulator. It includes <cmocka.h>; the program links cmocka itself.
 *
 *   WH_TEST_SEEDS(rows_are_freed, 20) { WH_LAUNCH(...); assert_int_equal(...); }
 *   const struct CMUnitTest tests[] = {wh_unit_test(rows_are_freed)};
 *
 * cmocka's assertions are for the host. In a kernel, use assert. */
#ifndef WARPHEAP_EMU_CMOCKA_H
#define WARPHEAP_EMU_CMOCKA_H

#include <setjmp.h>
#include <stdarg.h>
#include <warpheap/emu_test.h>

#ifdef __cplusplus
extern "C" {
#endif
#include <cmocka.h>
#ifdef __cplusplus
}
#endif

/* Defines a test whose body, which sees `state`, runs once for each seed from 1 to `seeds`. Each run has a fresh heap,
 * and fails on a failed launch, a leak or a finding that it does not expect. */
#define WH_TEST_SEEDS(name, seeds)                             \
  static void name##_run_(void **state);                       \
  static void name(void **state) {                             \
    for (unsigned run = 0; wh_test_begin(run, seeds); run++) { \
      name##_run_(state);                                      \
      assert_true(wh_test_end());                              \
    }                                                          \
  }                                                            \
  static void name##_run_(__attribute__((unused)) void **state)

/* The same once, with seed 0. */
#define WH_TEST(name) WH_TEST_SEEDS(name, 0)

/* Lists a test so that a failure prints its seed. A teardown of your own can call this one. */
#define wh_unit_test(name) cmocka_unit_test_teardown(name, wh_test_teardown)

static inline int wh_test_teardown(void **state) {
  (void)state;
  wh_test_clean_up();
  return 0;
}

#define wh_assert_no_leaks() assert_true(wh_test_has_no_leaks())
#define wh_assert_finding(kind) assert_true(wh_test_has_finding(kind))

#endif
