/* Counting the records of a linker section, and the marks of sites. */
#include <warpheap/emu.h>

#include "../emu/cmocka_with_prerequisites.h"
#include "runtime/static_sites.h"

/* Two records and a third that ends with its last field, as a linker may leave it. */
__asm__(".pushsection unpadded, \"aw\"\n.balign 8\n.zero 2 * 32 + 25\n.popsection");
extern const char __start_unpadded[], __stop_unpadded[];
extern const wh_site_record_ __start_wh_sites[], __stop_wh_sites[];

static void the_last_record_counts_with_or_without_padding(void **state) {
  (void)state;
  assert_int_equal(__stop_unpadded - __start_unpadded,
                   2 * sizeof(wh_site_record_) + offsetof(wh_site_record_, kind) + 1);
  assert_int_equal(wh_site_record_number(__start_unpadded, __stop_unpadded), 3);
  assert_int_equal(wh_site_record_number(NULL, NULL), 0);
  assert_int_equal(wh_site_record_number(__start_wh_sites, __stop_wh_sites), 2);
}

static unsigned slow_calls;
void __wrap_wh_reach_(const char *label, const char *place, int kind) {
  (void)label, (void)place, (void)kind;
  __atomic_fetch_add(&slow_calls, 1, __ATOMIC_RELAXED);
}

static __global__ void take_and_give(void) { SafeFree(SafeMalloc(1, "taken"), "given"); }

/* Here the slow path does nothing at all, as when its table is full or there is no profile. */
static void a_site_takes_the_slow_path_once(void **state) {
  (void)state;
  WH_LAUNCH(take_and_give, 4, 64);
  WH_LAUNCH(take_and_give, 4, 64);
  assert_int_equal(slow_calls, 2);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(the_last_record_counts_with_or_without_padding),
                                     cmocka_unit_test(a_site_takes_the_slow_path_once)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
