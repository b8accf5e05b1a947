#include "runtime/options.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "findings/findings.h"
#include "profile/profile.h"
#include "runtime/text.h"

#define BLANKS " \t\r\n"
#define SEPARATORS ":," BLANKS
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static bool ends_value(char c) { return strchr(SEPARATORS, c) != nullptr; }

/* The power of two that a unit stands for, or -1. */
static int unit_shift(const char *text, size_t length) {
  static const char prefixes[] = "KMGT";
  if (wh_is_word(text, length, "B")) return 0;
  const char *prefix = length ? strchr(prefixes, toupper((unsigned char)text[0])) : nullptr;
  bool known =
      prefix && (length == 1 || wh_is_word(text + 1, length - 1, "B") || wh_is_word(text + 1, length - 1, "iB"));
  return known ? 10 * (int)(prefix - prefixes + 1) : -1;
}

/* Avoids strtod, which follows the locale. */
static const char *parse_decimal(const char *text, long double *number, bool *fractional) {
  if (!isdigit((unsigned char)*text)) return nullptr;
  char *end = nullptr;
  *number = (long double)strtoull(text, &end, 10);
  *fractional = *end == '.' && isdigit((unsigned char)end[1]);
  if (!*fractional) return end;
  long double place = 1;
  for (end++; isdigit((unsigned char)*end); end++) *number += (*end - '0') * (place /= 10);
  return end;
}

/* Each parser returns the end of the value, or NULL. */
static const char *parse_size(const char *text, wh_option *option) {
  long double number = 0;
  bool fractional = false;
  const char *end = parse_decimal(text, &number, &fractional);
  if (!end) return nullptr;
  const char *unit = end + strspn(end, " \t");
  size_t length = strspn(unit, LETTERS);
  int shift = ends_value(unit[length]) ? unit_shift(unit, length) : -1;
  if (shift >= 0) {
    number *= (long double)((uint64_t)1 << shift);
    end = unit + length;
  }
  if (!ends_value(*end) || (fractional && shift <= 0) || number >= 0x1p62L) return nullptr;
  option->value = (uint64_t)number;
  return end;
}

static const char *parse_number(const char *text, wh_option *option) {
  char *end = nullptr;
  errno = 0;
  option->value = strtoull(text, &end, 10);
  return isdigit((unsigned char)*text) && !errno && ends_value(*end) ? end : nullptr;
}

static const char *parse_ordinal(const char *text, wh_option *option) {
  const char *end = parse_number(text, option);
  return option->value ? end : nullptr;
}

static const char *parse_rate(const char *text, wh_option *option) {
  long double number = 0;
  bool fractional = false;
  const char *end = parse_decimal(text, &number, &fractional);
  if (end && *end == '%') end++, number /= 100;
  if (!end || !ends_value(*end) || number > 1) return nullptr;
  option->value = (uint64_t)(number * 0x1p32L);
  return end;
}

static const char *parse_word(const char *text, wh_option *option, const char *const *words, int count) {
  size_t length = strcspn(text, SEPARATORS);
  int index = wh_word_index(words, count, text, length);
  if (index < 0) return nullptr;
  option->value = (uint64_t)index;
  return text + length;
}

static const char *parse_flag(const char *text, wh_option *option) {
  static const char *const words[] = {"0", "1", "false", "true", "no", "yes"};
  const char *end = parse_word(text, option, words, sizeof words / sizeof *words);
  option->value %= 2;
  return end;
}

static const char *parse_level(const char *text, wh_option *option) {
  return parse_word(text, option, wh_level_names, WH_FULL + 1);
}

static const char *parse_mode(const char *text, wh_option *option) {
  return parse_word(text, option, wh_mode_names, WH_PROFILE_MODES);
}

static const char *parse_text(const char *text, wh_option *option) {
  bool quoted = *text == '"' || *text == '\'';
  const char *end = quoted ? strchr(text + 1, *text) : text + strcspn(text, SEPARATORS);
  if (!end) return nullptr;
  option->text = text + quoted;
  option->value = (uint64_t)(end - option->text);
  return option->value && ends_value(end[quoted]) ? end + quoted : nullptr;
}

static const struct known_option {
  const char *name;
  size_t offset;
  const char *(*parse)(const char *text, wh_option *option);
  const char *expected;
} known_options[] = {
    {"heap_size", offsetof(wh_options, heap_size), parse_size, "a size such as 512M or 1.5G"},
    {"stack_reserve", offsetof(wh_options, stack_reserve), parse_size, "a size such as 0 or 2K"},
    {"count", offsetof(wh_options, count), parse_flag, "0 or 1"},
    {"check", offsetof(wh_options, check), parse_level, "basic, leaks or full"},
    {"trace", offsetof(wh_options, trace), parse_flag, "0 or 1"},
    {"suppressions", offsetof(wh_options, suppressions), parse_text, "a file's name, in quotes if it has separators"},
    {"profile", offsetof(wh_options, profile), parse_text, "a file's name, in quotes if it has separators"},
    {"profile_mode", offsetof(wh_options, profile_mode), parse_mode, "counts, coverage or off"},
    {"fail_nth", offsetof(wh_options, fail_nth), parse_ordinal, "a number from 1 up"},
    {"fail_rate", offsetof(wh_options, fail_rate), parse_rate, "a share from 0 to 1, such as 0.01 or 1%"},
    {"fail_label", offsetof(wh_options, fail_label), parse_text, "a label, in quotes if it has separators"},
    {"fail_seed", offsetof(wh_options, fail_seed), parse_number, "a whole number"},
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
  *options = (wh_options){};
  text = wh_after_byte_order_mark(text); /* when the variable was read from a file */
  while (*(text += strspn(text, SEPARATORS))) {
    size_t length = strcspn(text, "=" SEPARATORS);
    const struct known_option *known = nullptr;
    for (size_t n = 0; n < KNOWN_OPTIONS; n++) {
      if (wh_is_word(text, length, known_options[n].name)) known = &known_options[n];
    }
    if (!known) {
      describe_unknown(text, length, problem, problem_size);
      return false;
    }
    const char *value = text + length + strspn(text + length, BLANKS);
    bool has_value = *value == '=';
    value = has_value ? value + 1 + strspn(value + 1, BLANKS) : "";
    wh_option *option = (wh_option *)((char *)options + known->offset);
    text = known->parse(value, option);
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
  wh_option option = {};
  const char *end = parse_size(text + strspn(text, BLANKS), &option);
  *value = option.value;
  return end && !end[strspn(end, BLANKS)];
}

bool wh_read_options(wh_options *options) {
  const char *text = getenv("WARPHEAP_OPTIONS");
  char problem[512];
  /* The copy stays, since options point into it. */
  static char *copy;
  if (!text || ((copy = strdup(text)) != nullptr && wh_parse_options(copy, options, problem, sizeof problem)))
    return true;
  wh_say("WARPHEAP_OPTIONS: %s", copy ? problem : "no memory");
  return false;
}
