/* The executable or shared library that has this copy of the emulator, and so its kernels. */
#ifndef WH_EMU_IMAGE_H
#define WH_EMU_IMAGE_H

#include <stdint.h>

typedef struct wh_emu_image {
  uintptr_t code, code_bytes;
  bool may_have_shared_variables;
} wh_emu_image;

/* The first call must not come from a signal handler. */
const wh_emu_image *wh_emu_own_image(void);

#endif
