#ifndef WH_EMU_LAUNCH_H
#define WH_EMU_LAUNCH_H

#include <warpheap/emu_core.h>

/* What wh_emu_last_error returns. */
extern thread_local wh_emu_status wh_emu_pending_error;

#endif
