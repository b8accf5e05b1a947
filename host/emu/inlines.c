/* The definitions of the dialect's inline functions, for C that is built without optimisation. */
#define WH_EMU_DEFINES_INLINES_
#pragma GCC diagnostic ignored "-Wmissing-prototypes"
#include <warpheap/emu.h>
