/* Loads, runs and unloads a library of kernels, twice. */
#include <dlfcn.h>
#include <stddef.h>

int main(void) {
  for (int n = 0; n < 2; n++) {
    void *library = dlopen("./libdialect.so", RTLD_NOW);
    int (*run)(void) = library ? (int (*)(void))dlsym(library, "run_dialect") : NULL;
    if (!run || run() != 0 || dlclose(library) != 0) return 1;
  }
  return 0;
}
