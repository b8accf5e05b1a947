// libraries PLUGIN: one heap for the program, a linked library, and one that is loaded and unloaded.
#include <dlfcn.h>

#include "expect.cuh"

extern "C" void linked_take(void **block);
extern "C" void linked_give(void **block);

static __global__ void give(void **block) { free(*block); }

int main(int argc, char **argv) {
  void **block = nullptr;
  EXPECT(argc == 2);
  EXPECT_OK(cudaMalloc(&block, sizeof *block));
  for (int round = 0; round < 2; round++) {
    linked_take(block);
    EXPECT(live_blocks() == 1);
    void *plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    EXPECT(plugin != nullptr);
    auto call = [&](const char *name) { reinterpret_cast<void (*)(void **)>(dlsym(plugin, name))(block); };
    call("plugin_give");
    EXPECT(live_blocks() == 0);
    call("plugin_take");
    linked_give(block);
    call("plugin_take");
    EXPECT(live_blocks() == 1);
    EXPECT_OK(dlclose(plugin));
    give<<<1, 1>>>(block);
    EXPECT(live_blocks() == 0);
  }
  EXPECT(wh_heap_check() == WH_OK);
  puts("passed");
}
