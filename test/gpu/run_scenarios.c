/* run_scenarios [NAME [SEED]]: the scenarios on a GPU. It needs no test library, since GPU machines may have none. */
#include <string.h>

#include "scenario.h"

void scenario_failed(const char *file, int line, const char *text) {
  fprintf(stderr, "%s:%d: %s\n", file, line, text);
  exit(EXIT_FAILURE);
}

int main(int argc, char **argv) {
  uint32_t seed = argc > 2 ? (uint32_t)strtoul(argv[2], NULL, 10) : 0;
  unsigned ran = 0;
  atexit(stop_capturing);
#define X(name)                                  \
  if (argc < 2 || strcmp(argv[1], #name) == 0) { \
    run_scenario(name, seed);                    \
    printf("ok %s\n", #name);                    \
    ran++;                                       \
  }
#include "scenario_list.h"
  return ran ? EXIT_SUCCESS : EXIT_FAILURE;
}
