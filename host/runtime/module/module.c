#include "runtime/module/module.h"

wh_module wh_this_module = {.driver = &wh_this_driver};

/* The linker defines these if this module has the section. */
extern const wh_site_record_ __start_wh_sites[] __attribute__((weak, visibility("hidden")));
extern const wh_site_record_ __stop_wh_sites[] __attribute__((weak, visibility("hidden")));

__attribute__((constructor)) static void attach(void) {
  wh_runtime_attach(&wh_this_module);
  wh_add_site_section(__start_wh_sites, __stop_wh_sites);
}

__attribute__((destructor(101))) static void detach(void) { wh_runtime_detach(&wh_this_module); }
