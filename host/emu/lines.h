#ifndef WH_EMU_LINES_H
#define WH_EMU_LINES_H

#include <stdint.h>

/* The symbol at an address of this process, or NULL. */
const char *wh_emu_symbol_at(uintptr_t address);

#endif
