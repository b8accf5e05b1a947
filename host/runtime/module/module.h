/* The part of the runtime that is linked into each executable or shared library, beside its device code. */
#ifndef WH_RUNTIME_MODULE_H
#define WH_RUNTIME_MODULE_H

#include "runtime/runtime.h"

/* The build renames these per back end, so that one program can link several. */
extern wh_driver wh_this_driver;
extern wh_module wh_this_module;

/* Defined by the device code. */
void *wh_heap_symbol(void);

#endif
