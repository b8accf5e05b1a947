#include "emu/image.h"

#include <link.h>
#include <pthread.h>
#include <warpheap/emu/inner.h>

static wh_emu_image own;

static int examine(struct dl_phdr_info *info, size_t size, void *unused) {
  (void)size, (void)unused;
  wh_emu_image image = {};
  for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum; segment++) {
    uintptr_t start = info->dlpi_addr + segment->p_vaddr;
    if (segment->p_type == PT_TLS) image.may_have_shared_variables = segment->p_align >= WH_EMU_SHARED_ALIGNMENT_;
    if (segment->p_type != PT_LOAD || (uintptr_t)examine - start >= segment->p_memsz) continue;
    image.code = start;
    image.code_bytes = segment->p_memsz;
  }
  if (image.code) own = image;
  return image.code != 0;
}

static void find(void) { dl_iterate_phdr(examine, nullptr); }

const wh_emu_image *wh_emu_own_image(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, find);
  return &own;
}
