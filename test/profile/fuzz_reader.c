/* For libFuzzer: whatever the reader accepts can be written, reads back the same, and merges with itself. */
#include <stdlib.h>
#include <string.h>

#include "profile/profile.h"

static void read_and_write(const unsigned char *bytes, size_t size) {
  wh_profile *first = wh_new_profile(WH_NO_PROFILE);
  wh_profile *second = wh_new_profile(WH_NO_PROFILE);
  if (wh_merge_bytes(first, bytes, size)) {
    if (first->entry_number || first->mode != WH_NO_PROFILE) abort();
  } else {
    size_t sizes[2];
    unsigned char *written = wh_encode_profile(first, &sizes[0]);
    if (wh_merge_bytes(second, written, sizes[0])) abort();
    unsigned char *again = wh_encode_profile(second, &sizes[1]);
    if (sizes[0] != sizes[1] || memcmp(written, again, sizes[0]) != 0 || wh_merge_bytes(first, bytes, size)) abort();
    free(written);
    free(again);
  }
  wh_free_profile(first);
  wh_free_profile(second);
}

int LLVMFuzzerTestOneInput(const unsigned char *bytes, size_t size) {
  read_and_write(bytes, size);
  /* Few inputs would get past the checksum. */
  unsigned char *sealed = memcpy(malloc(size + 1), bytes, size);
  wh_seal_bytes(sealed, size);
  read_and_write(sealed, size);
  free(sealed);
  return 0;
}
