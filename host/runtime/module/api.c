/* In a program with several back ends, the first on its link line provides these. */
#include "runtime/module/module.h"

wh_status wh_heap_prepare(void) { return wh_runtime_prepare(&wh_this_module, nullptr); }
wh_status wh_heap_set_size(size_t bytes) { return wh_runtime_set_size(&wh_this_module, bytes); }
wh_status wh_heap_reset(void) { return wh_runtime_reset(&wh_this_module); }
wh_status wh_heap_check(void) { return wh_runtime_check(&wh_this_module); }
