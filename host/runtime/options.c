#include "runtime/options.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define BLANKS " \t\r\n"
#define SEPARATORS ":," BLANKS
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static bool is_word(const char *text, size_t length, const char *word) {
  return strlen(word) == length && strncasecmp(text, word, length) == 0;
}

static bool ends_value(char c) { return strchr(SEPARATORS, c) != NULL; }

/* The power of two that a unit stands for, or -1. */
static int unit_shift(const char *text, size_t length) {
  static const char prefixes[] = "KMGT";
  if (is_word(text, length, "B")) return 0;
  const char *prefix = length ? strchr(prefixes, toupper((unsigned char)text[0])) : NULL;
  bool known = prefix && (length == 1 || is_word(text + 1, length - 1, "B") || is_word(text + 1, length - 1, "iB"));
  return known ? 10 * (int)(prefix - prefixes + 1) : -1;
}

/* Each parser returns the end of the value, or NULL. This one avoids strtod, which follows the locale. */
static const char *parse_size(const char *text, uint64_t *value) {
  if (!isdigit((unsigned char)*text)) return NULL;
  char *end = NULL;
  long double number = (long double)strtoull(text, &end, 10);
  bool fractional = *end == '.' && isdigit((unsigned char)end[1]);
  if (fractional) {
    long double place = 1;
    for (end++; isdigit((unsigned char)*end); end++) number += (*end - '0') * (place /= 10);
  }
  char *unit = end + strspn(end, " \t");
  size_t length = strspn(unit, LETTERS);
  int shift = ends_value(unit[length]) ? unit_shift(unit, length) : -1;
  if (shift >= 0) {
    number *= (long double)((uint64_t)1 << shift);
    end = unit + length;
  }
  if (!ends_value(*end) || (fractional && shift <= 0) || number >= 0x1p62L) return NULL;
  *value = (uint64_t)number;
  return end;
}

static const char *parse_flag(const char *text, uint64_t *value) {
  static const char *const words[] = {"0", "1", "false", "true", "no", "yes"};
  size_t length = strcspn(text, SEPARATORS);
  for (size_t n = 0; n < sizeof words / sizeof *words; n++) {
    if (!is_word(text, length, words[n])) continue;
    *value = n % 2;
    return text + length;
  }
  return NULL;
}

static const struct known_option {
  const char *name;
  size_t offset;
  const char *(*parse)(const char *text, uint64_t *value);
  const char *expected;
} known_options[] = {
    {"heap_size", offsetof(wh_options, heap_size), parse_size, "a size such as 512M or 1.5G"},
    {"count", offsetof(wh_options, count), parse_flag, "0 or 1"},
};
enum { KNOWN_OPTIONS = sizeof known_options / sizeof *known_options };

static void describe_unknown(const char *name, size_t length, char *problem, size_t problem_size) {
  snprintf(problem, problem_size, "unknown option '%.*s'; the options are", (int)length, name);
  for (size_t n = 0; n < KNOWN_OPTIONS; n++) {
    size_t used = strlen(problem);
    snprintf(problem + used, problem_size - used, "%s %s", n ? "," : "", known_options[n].name);
  }
}

bool wh_parse_options(const char *text, wh_options *options, char *problem, size_t problem_size) {
  static const char byte_order_mark[] = "\xef\xbb\xbf"; /* when the variable was read from a file */
  *options = (wh_options){0};
  if (strncmp(text, byte_order_mark, sizeof byte_order_mark - 1) == 0) text += sizeof byte_order_mark - 1;
  while (*(text += strspn(text, SEPARATORS))) {
    size_t length = strcspn(text, "=" SEPARATORS);
    const struct known_option *known = NULL;
    for (size_t n = 0; n < KNOWN_OPTIONS; n++) {
      if (is_word(text, length, known_options[n].name)) known = &known_options[n];
    }
    if (!known) {
      describe_unknown(text, length, problem, problem_size);
      return false;
    }
    const char *value = text + length + strspn(text + length, BLANKS);
    bool has_value = *value == '=';
    value = has_value ? value + 1 + strspn(value + 1, BLANKS) : "";
    wh_option *option = (wh_option *)((char *)options + known->offset);
    text = known->parse(value, &option->value);
    if (!text) {
      snprintf(problem, problem_size, "%s needs %s, not '%.*s'", known->name, known->expected,
               (int)strcspn(value, ":,\r\n"), value);
      return false;
    }
    option->given = true;
  }
  return true;
}

bool wh_parse_size(const char *text, uint64_t *value) {
  const char *end = parse_size(text + strspn(text, BLANKS), value);
  return end && !end[strspn(end, BLANKS)];
}
