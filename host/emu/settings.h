/* What the program and the environment have chosen. */
#ifndef WH_EMU_SETTINGS_H
#define WH_EMU_SETTINGS_H

#include "emu/machine.h"

/* For a launch. Returns how many there have been since the seed was set. */
uint64_t wh_emu_take_settings(wh_emu_settings *settings);

/* By the environment. */
bool wh_emu_seed_is_fixed(void);

#endif
