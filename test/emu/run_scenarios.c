/* run_scenarios [NAME [FIRST_SEED LAST_SEED]]: the scenarios under cmocka, at 32 and 64 lanes. */
#include "cmocka_with_prerequisites.h"
#include "scenario.h"

static uint32_t first_seed = 0, last_seed = 1;

void scenario_failed(const char *file, int line, const char *text) {
  print_error("%s\n", text);
  _fail(file, line);
}

static void run_with_seeds(void (*scenario)(void)) {
  for (uint32_t seed = first_seed; seed <= last_seed; seed++) {
    for (unsigned lanes = 32; lanes <= 64; lanes *= 2) {
      wh_emu_set_lanes(lanes);
      wh_emu_set_seed(seed);
      run_scenario(scenario, seed);
    }
  }
}

#define X(name)                          \
  static void run_##name(void **state) { \
    (void)state;                         \
    run_with_seeds(name);                \
  }
#include "scenario_list.h"
#undef X

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {
#define X(scenario) {.name = #scenario, .test_func = run_##scenario},
#include "scenario_list.h"
  };
  if (argc > 1) cmocka_set_test_filter(argv[1]);
  if (argc > 3) {
    first_seed = (uint32_t)strtoul(argv[2], NULL, 10);
    last_seed = (uint32_t)strtoul(argv[3], NULL, 10);
  }
  return cmocka_run_group_tests(tests, NULL, NULL);
}
