#include "runtime/text.h"

#include <stdarg.h>
#include <stdio.h>

wh_text wh_bytes_text(uint64_t bytes) {
  static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  unsigned unit = 0;
  while (bytes >> 10 * unit >= 1024) unit++;
  uint64_t scale = (uint64_t)1 << 10 * unit;
  wh_text result;
  snprintf(result.text, sizeof result.text, "%.*f %s", bytes % scale != 0, (double)bytes / (double)scale, units[unit]);
  return result;
}

void wh_say(const char *format, ...) {
  char message[1024];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  fprintf(stderr, "warpheap: %s\n", message);
}
