#include "runtime/text.h"

#include <errno.h>
#include <inttypes.h>
#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <wchar.h>
#include <wctype.h>

enum { LAST_CHARACTER = 0x10ffff, LARGEST_FILE = 1 << 20 };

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

void *wh_or_abort(void *memory) {
  if (memory) return memory;
  wh_say("the host has no memory left");
  abort();
}

unsigned wh_cut_line(char *place) {
  char *colon = strrchr(place, ':');
  if (!colon) return 0;
  *colon = '\0';
  return (unsigned)strtoul(colon + 1, nullptr, 10);
}

wh_text wh_option_text(uint64_t bytes) {
  wh_text result;
  bool large = bytes && bytes % (1 << 30) == 0;
  snprintf(result.text, sizeof result.text, "%" PRIu64 "%c", bytes >> (large ? 30 : 20), large ? 'G' : 'M');
  return result;
}

void wh_clean_text(char *clean, size_t size, const char *text, bool printable_only) {
  locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  locale_t earlier = uselocale(unicode);
  size_t used = 0;
  for (size_t left = strnlen(text, size - 1), length = 0; left; text += length, left -= length) {
    wchar_t character = 0;
    length = mbrtowc(&character, text, left, &(mbstate_t){});
    bool decodes = length <= left && character <= LAST_CHARACTER;
    bool stays = decodes && (!printable_only || iswprint((wint_t)character));
    if (!decodes) length = 1;
    memcpy(clean + used, stays ? text : "?", stays ? length : 1);
    used += stays ? length : 1;
  }
  clean[used] = '\0';
  uselocale(earlier);
  if (unicode) freelocale(unicode);
}

bool wh_is_word(const char *text, size_t length, const char *word) {
  return strlen(word) == length && strncasecmp(text, word, length) == 0;
}

int wh_word_index(const char *const *words, int count, const char *text, size_t length) {
  for (int n = 0; n < count; n++) {
    if (wh_is_word(text, length, words[n])) return n;
  }
  return -1;
}

const char *wh_after_byte_order_mark(const char *text) {
  return strncmp(text, "\xef\xbb\xbf", 3) == 0 ? text + 3 : text;
}

char *wh_read_small_file(const char *path, size_t *length) {
  FILE *file = fopen(path, "rbe");
  char *text = file ? malloc(LARGEST_FILE + 1) : nullptr;
  *length = text ? fread(text, 1, LARGEST_FILE + 1, file) : 0;
  bool failed = !text || ferror(file) || *length > LARGEST_FILE;
  if (failed) wh_say("cannot read %s: %s", path, *length > LARGEST_FILE ? "it is larger than 1 MiB" : strerror(errno));
  if (file) fclose(file);
  if (failed) {
    free(text);
    return nullptr;
  }
  text[*length] = '\0';
  return text;
}
