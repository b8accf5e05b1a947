/* Changes to memory that can be taken back, so that one state can be run on in many ways. */
#ifndef WH_PROOF_JOURNAL_H
#define WH_PROOF_JOURNAL_H

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Without it, changes are for good. */
extern bool is_journaling;

/* Stands for the contents of all that set_words has written, however they came about. */
extern uint64_t words_hash;

typedef struct bookmark {
  size_t length;
  uint64_t words_hash;
} bookmark;

bookmark mark_journal(void);
void undo_to(bookmark mark);

/* Before the caller changes these bytes itself. They do not count in the hash. */
void remember(void *place, size_t bytes);

void set_journaled_words(void *place, const void *from, size_t bytes);

/* `bytes` is a multiple of 8. */
static inline void set_words(void *place, const void *from, size_t bytes) {
  if (is_journaling) {
    set_journaled_words(place, from, bytes);
  } else {
    memcpy(place, from, bytes);
  }
}
static inline void set_word(uint64_t *word, uint64_t value) { set_words(word, &value, sizeof value); }

#endif
