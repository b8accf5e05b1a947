#include "runtime/module/module.h"

wh_module wh_this_module = {.driver = &wh_this_driver};

__attribute__((constructor)) static void attach(void) { wh_runtime_attach(&wh_this_module); }
__attribute__((destructor(101))) static void detach(void) { wh_runtime_detach(&wh_this_module); }
