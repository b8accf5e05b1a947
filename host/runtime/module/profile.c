/* Apart from api.c, so that the linker pulls in the constructor only for programs that write profiles. */
#include "runtime/module/module.h"

__attribute__((constructor(101))) static void want_profile(void) { wh_runtime_want(WH_WANTS_PROFILE); }

wh_status wh_profile_write(const char *name) { return wh_runtime_write_profile(&wh_this_module, name); }
