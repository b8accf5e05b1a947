/* The first that SafeMalloc and SafeFree call. Only the emulator puts anything before their bodies. */
#ifndef WH_SAFE_FRONT_H
#define WH_SAFE_FRONT_H

#include "safe/safe.h"

#ifdef WH_EMU_LIBRARY
#include "safe/emu_front.h"
#else
#define wh_front_malloc wh_malloc_below
#define wh_front_free wh_safe_free
#define wh_front_holds(block) false
#define wh_front_lend(block, size) (void)0
#endif

#endif
