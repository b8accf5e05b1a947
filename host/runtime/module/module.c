#include "runtime/module/module.h"

wh_module wh_this_module = {.driver = &wh_this_driver};

__attribute__((constructor)) static void attach(void) { wh_runtime_attach(&wh_this_module); }
__attribute__((destructor(101))) static void detach(void) { wh_runtime_detach(&wh_this_module); }

wh_status wh_heap_prepare(void) { return wh_runtime_prepare(&wh_this_module); }
wh_status wh_heap_set_size(size_t bytes) { return wh_runtime_set_size(&wh_this_module, bytes); }
wh_status wh_heap_reset(void) { return wh_runtime_reset(&wh_this_module); }
wh_status wh_heap_check(void) { return wh_runtime_check(&wh_this_module); }
