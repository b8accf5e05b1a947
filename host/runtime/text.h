/* Sizes as people write them, and messages on stderr. */
#ifndef WH_RUNTIME_TEXT_H
#define WH_RUNTIME_TEXT_H

#include <stddef.h>
#include <stdint.h>

typedef struct wh_text {
  char text[32];
} wh_text;

/* "512 B", "8 MiB", "1.5 GiB". */
wh_text wh_bytes_text(uint64_t bytes);

/* "512M", "2G": a multiple of 1 MiB, as an option's value. */
wh_text wh_option_text(uint64_t bytes);

/* Copies text of the program's, with `?` for what is not UTF-8 or, if asked, could steer a terminal. */
void wh_clean_text(char *clean, size_t size, const char *text, bool printable_only);

/* Which of `words` the first `length` bytes of `text` spell, in any case, or -1. */
int wh_word_index(const char *const *words, int count, const char *text, size_t length);
bool wh_is_word(const char *text, size_t length, const char *word);

const char *wh_after_byte_order_mark(const char *text);

/* Up to 1 MiB, with a NUL after it, for the caller to free. Otherwise says why not, and returns NULL. */
char *wh_read_small_file(const char *path, size_t *length);

/* Ends "FILE:LINE" at the colon, and returns the line; or zero, if there is none. */
unsigned wh_cut_line(char *place);

/* Ends the process if an allocation has failed. */
void *wh_or_abort(void *memory) __attribute__((returns_nonnull));

/* One line, or several, after "warpheap: ". */
void wh_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
