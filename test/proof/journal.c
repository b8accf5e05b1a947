#include "journal.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "steps.h"

bool is_journaling;
uint64_t words_hash;

/* Follows the bytes that it describes. */
typedef struct entry {
  void *place;
  size_t bytes;
} entry;

static char journal[32 << 20];
static size_t length;

bookmark mark_journal(void) { return (bookmark){length, words_hash}; }

void remember(void *place, size_t bytes) {
  entry saved = {place, bytes};
  if (length + bytes + sizeof saved > sizeof journal) fail("the kernel does not end");
  memcpy(journal + length, place, bytes);
  memcpy(journal + length + bytes, &saved, sizeof saved);
  length += bytes + sizeof saved;
}

void undo_to(bookmark mark) {
  while (length > mark.length) {
    entry saved;
    memcpy(&saved, journal + length - sizeof saved, sizeof saved);
    length -= saved.bytes + sizeof saved;
    memcpy(saved.place, journal + length, saved.bytes);
  }
  words_hash = mark.words_hash;
}

static uint64_t hash_of_word(const char *place) {
  uint64_t pair[2] = {(uintptr_t)place};
  memcpy(&pair[1], place, sizeof pair[1]);
  return XXH3_64bits(pair, sizeof pair);
}

void set_journaled_words(void *place, const void *from, size_t bytes) {
  for (size_t offset = 0; offset < bytes; offset += sizeof(uint64_t)) {
    char *word = (char *)place + offset;
    if (memcmp(word, (const char *)from + offset, sizeof(uint64_t)) == 0) continue;
    remember(word, sizeof(uint64_t));
    words_hash ^= hash_of_word(word);
    memcpy(word, (const char *)from + offset, sizeof(uint64_t));
    words_hash ^= hash_of_word(word);
  }
}
