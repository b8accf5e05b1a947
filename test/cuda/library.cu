// Built into two shared libraries, each with its own copy of warpheap's device code.
#include <cstdlib>

static __global__ void taking(void **block) { *block = malloc(20 << 20); }
static __global__ void giving(void **block) { free(*block); }

extern "C" void TAKE(void **block) { taking<<<1, 1>>>(block); }
extern "C" void GIVE(void **block) { giving<<<1, 1>>>(block); }
