/* Sizes as people write them, and messages on stderr. */
#ifndef WH_RUNTIME_TEXT_H
#define WH_RUNTIME_TEXT_H

#include <stdint.h>

typedef struct wh_text {
  char text[32];
} wh_text;

/* "512 B", "8 MiB", "1.5 GiB". */
wh_text wh_bytes_text(uint64_t bytes);

/* One line, or several, after "warpheap: ". */
void wh_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
