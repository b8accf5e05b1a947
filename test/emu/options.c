#include "runtime/options.h"

#include <string.h>

#include "cmocka_with_prerequisites.h"

static void sizes_are_read_as_people_type_them(void **state) {
  (void)state;
  static const struct {
    const char *text;
    uint64_t mebibytes;
  } cases[] = {
      {"heap_size=2G", 2048},
      {"heap_size=2097152", 2},
      {"heap_size=1.5g", 1536},
      {"HEAP_SIZE=3MiB", 3},
      {"heap_size=4096kb", 4},
      {" heap_size = 5 M \r\n", 5},
      {"::count=1,heap_size=6M:", 6},
      {"heap_size=7340032 count=no", 7},
      {"heap_size=1M:heap_size=8M", 8},
      {"\xef\xbb\xbf"
       "heap_size=9M",
       9},
      {"heap_size=0", 0},
  };
  for (size_t n = 0; n < sizeof cases / sizeof *cases; n++) {
    wh_options options;
    char problem[256] = "";
    assert_true(wh_parse_options(cases[n].text, &options, problem, sizeof problem));
    assert_true(options.heap_size.given);
    assert_int_equal(options.heap_size.value, cases[n].mebibytes << 20);
  }
}

static void text_may_be_quoted(void **state) {
  (void)state;
  wh_options options;
  char problem[256] = "";
  assert_true(wh_parse_options("Check = FULL:fail_label=\"a: b\",fail_rate=25% suppressions=x", &options, problem,
                               sizeof problem));
  assert_int_equal(options.check.value, 2);
  assert_int_equal(options.fail_label.value, 4);
  assert_memory_equal(options.fail_label.text, "a: b", 4);
  assert_int_equal(options.fail_rate.value, 1 << 30);
  assert_int_equal(options.suppressions.value, 1);
}

static void a_mistake_is_named(void **state) {
  (void)state;
  static const char *const cases[][2] = {
      {"heapsize=1G", "unknown option 'heapsize'; the options are heap_size, stack_reserve, count"},
      {"heap_size", "heap_size needs a size such as 512M or 1.5G, not ''"},
      {"heap_size=-1", "not '-1'"},
      {"heap_size=1X:count=1", "not '1X'"},
      {"heap_size=1.5", "not '1.5'"},
      {"heap_size=0x10", "not '0x10'"},
      {"heap_size=99999999999999999999999", "not '99999999999999999999999'"},
      {"heap_size=99999999999T", "not '99999999999T'"},
      {"heap_size=1,5G", "unknown option '5G'"},
      {"check=all", "check needs basic, leaks or full, not 'all'"},
      {"fail_nth=0", "not '0'"},
      {"fail_rate=101%", "not '101%'"},
      {"fail_label='open", "fail_label needs a label"},
      {"count=2", "count needs 0 or 1, not '2'"},
  };
  for (size_t n = 0; n < sizeof cases / sizeof *cases; n++) {
    wh_options options;
    char problem[256] = "";
    assert_false(wh_parse_options(cases[n][0], &options, problem, sizeof problem));
    if (!strstr(problem, cases[n][1])) fail_msg("%s: %s", cases[n][0], problem);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(sizes_are_read_as_people_type_them),
                                     cmocka_unit_test(text_may_be_quoted), cmocka_unit_test(a_mistake_is_named)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
