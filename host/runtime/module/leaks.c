/* Apart from api.c, so that the linker pulls in the constructor only for programs that take snapshots. */
#include "runtime/module/module.h"

__attribute__((constructor(101))) static void want_sites(void) { wh_runtime_want(WH_WANTS_SITES); }

wh_status wh_snapshot_take(wh_snapshot **snapshot) { return wh_runtime_snapshot(&wh_this_module, snapshot); }
wh_status wh_check_leaks(const wh_snapshot *since) { return wh_runtime_check_leaks(&wh_this_module, since); }
