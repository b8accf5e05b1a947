/* Apart from api.c, so that the linker pulls in the constructor only for programs that ask for statistics. */
#include "runtime/module/module.h"

__attribute__((constructor(101))) static void want_counts(void) { wh_runtime_want(WH_WANTS_COUNTS); }

wh_status wh_heap_stats(wh_stats *stats) { return wh_runtime_stats(&wh_this_module, stats); }
