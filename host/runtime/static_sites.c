#include "runtime/static_sites.h"

#include <ctype.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/runtime.h"
#include "runtime/text.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Copies, since a library may be unloaded before the profile is written. */
static wh_profile *known;

/* After the backslash. Returns the end of the escape, or NULL for one that is not known here. */
static const char *read_escape(const char *source, char *letter) {
  static const char names[] = "abefnrtv\"'?\\";
  static const char letters[] = "\a\b\033\f\n\r\t\v\"'?\\";
  const char *name = *source ? strchr(names, *source) : nullptr;
  if (name) *letter = letters[name - names];
  if (name) return source + 1;
  bool is_hex = *source == 'x';
  char digits[4] = "";
  char *end = nullptr;
  snprintf(digits, sizeof digits, "%.*s", is_hex ? 2 : 3, source + is_hex);
  *letter = (char)strtoul(digits, &end, is_hex ? 16 : 8);
  return isxdigit((unsigned char)*digits) && end > digits ? source + is_hex + (end - digits) : nullptr;
}

/* As much of a label as the device would keep; or nothing, unless its source is string literals. */
static void read_label(char label[WH_LABEL_BYTES], const char *source) {
  size_t length = 0;
  bool is_inside = false;
  while (source && *source && length < WH_LABEL_BYTES - 1) {
    char letter = *source++;
    if (letter == '"') {
      is_inside = !is_inside;
    } else if (is_inside) {
      if (letter == '\\') source = read_escape(source, &letter);
      label[length++] = letter;
    } else if (letter != ' ') {
      source = nullptr;
    }
  }
  label[source && (!is_inside || length == WH_LABEL_BYTES - 1) ? length : 0] = '\0';
}

static void add(const wh_site_record_ *record) {
  char label[WH_LABEL_BYTES];
  char file[WH_PLACE_BYTES];
  char function[WH_LONGEST_TEXT + 1];
  size_t length = strlen(record->place);
  read_label(label, record->label);
  snprintf(file, sizeof file, "%s", record->place + (length < sizeof file ? 0 : length + 1 - sizeof file));
  snprintf(function, sizeof function, "%s", record->function);
  wh_identity site = {record->kind == WH_FREE_SITE_ ? WH_FREE_SITE : WH_ALLOCATION_SITE, wh_cut_line(file), file, label,
                      function};
  pthread_mutex_lock(&lock);
  if (!known) known = wh_new_profile(WH_COVERAGE);
  wh_entry_for(known, &site, nullptr);
  pthread_mutex_unlock(&lock);
}

void wh_add_site_section(const wh_site_record_ *start, const wh_site_record_ *end) {
  for (size_t n = 0; n < wh_site_record_number(start, end); n++) add(&start[n]);
}

int wh_add_spelled_site_(int kind, const uint64_t *words) {
  char text[WH_SITE_WORDS_ * sizeof *words + 3] = "";
  memcpy(text, words, WH_SITE_WORDS_ * sizeof *words);
  const char *place = strchr(text, '\0') + 1;
  add(&(wh_site_record_){text, place, strchr(place, '\0') + 1, (unsigned char)kind});
  return 1;
}

/* The kind is mangled as Li<digit>E, the pack begins with J, and each word is Lm<decimal>E. */
void wh_add_mangled_site(const char *name) {
  int kind = 0;
  int start = 0;
  /* NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): one digit cannot overflow */
  if (sscanf(name, "_Z13wh_site_mark_ILi%1dEJ%n", &kind, &start) != 1 || !start) return;
  uint64_t words[WH_SITE_WORDS_] = {};
  name += start;
  for (size_t n = 0; n < WH_SITE_WORDS_ && *name == 'L'; n++, name++) {
    for (name += 2; isdigit((unsigned char)*name); name++) words[n] = words[n] * 10 + (unsigned)(*name - '0');
  }
  wh_add_spelled_site_(kind, words);
}

void wh_add_static_sites(wh_profile *profile) {
  pthread_mutex_lock(&lock);
  wh_entry **sites = known ? wh_sorted_entries(known) : nullptr;
  for (wh_entry **site = sites; site && *site; site++) wh_entry_for(profile, &(*site)->is, nullptr);
  pthread_mutex_unlock(&lock);
  free((void *)sites);
}

/* A static site whose label is not a literal has none, and so is the first on its line. */
void wh_name_functions(wh_profile *profile) {
  wh_entry **sites = wh_sorted_entries(profile);
  for (size_t n = 1; n < profile->entry_number; n++) {
    wh_identity site = sites[n]->is;
    if (*site.function || !wh_share_a_line(&site, &sites[n - 1]->is)) continue;
    site.function = sites[n - 1]->is.function;
    wh_entry_for(profile, &site, sites[n]);
  }
  free((void *)sites);
}
