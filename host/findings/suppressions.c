/* One rule a line: `kind:KIND`, or `[KIND] kernel:PATTERN`, and the same with `label` or `file`. */
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "findings/findings.h"
#include "runtime/text.h"

#define BLANKS " \t"

typedef enum field { KIND, KERNEL, LABEL, FILE_NAME, FIELDS } field;
static const char *const field_names[FIELDS] = {"kind", "kernel", "label", "file"};

enum { ANY_KIND = WH_KINDS, LONGEST_LINE = 2048 };

struct wh_suppressions {
  struct wh_suppressions *next;
  int kind;
  field field;
  char glob[];
};

/* As in LeakSanitizer: a pattern may match anywhere, `*` matches any text, and `^` and `$` match the ends. */
static void write_glob(char *glob, const char *pattern) {
  if (*pattern != '^') *glob++ = '*';
  for (pattern += *pattern == '^'; *pattern && strcmp(pattern, "$") != 0; pattern++) {
    if (strchr("?[\\", *pattern)) *glob++ = '\\';
    *glob++ = *pattern;
  }
  if (!*pattern) *glob++ = '*';
  *glob = '\0';
}

/* `line` has no blanks at its ends. Returns what is wrong with it, or NULL. */
static const char *read_rule(wh_suppressions *rule, const char *line) {
  size_t length = strcspn(line, ":" BLANKS);
  rule->kind = wh_word_index(wh_kind_names, WH_KINDS, line, length);
  if (rule->kind >= 0) line += length + strspn(line + length, BLANKS);
  if (rule->kind < 0) rule->kind = ANY_KIND;
  length = strcspn(line, ":" BLANKS);
  int which = wh_word_index(field_names, FIELDS, line, length);
  line += length + strspn(line + length, BLANKS);
  if (which < 0 || *line != ':')
    return "a rule is kind:KIND, kernel:PATTERN, label:PATTERN or file:PATTERN. A kind and a space may precede it";
  line += 1 + strspn(line + 1, BLANKS);
  if (!*line) return "nothing follows the colon";
  rule->field = (field)which;
  write_glob(rule->glob, line);
  if (which == KIND) rule->kind = wh_word_index(wh_kind_names, WH_KINDS, line, strlen(line));
  return rule->kind >= 0 ? nullptr
                         : "the kinds are leak, double-free, invalid-free, overflow, underflow, use-after-free, "
                           "out-of-memory and stack-order";
}

wh_suppressions *wh_free_suppressions(wh_suppressions *rules) {
  while (rules) {
    wh_suppressions *next = rules->next;
    free(rules);
    rules = next;
  }
  return nullptr;
}

/* The list begins with an empty rule, so that a file without rules is not NULL. */
wh_suppressions *wh_read_suppressions(const char *text, size_t length, const char *name) {
  if (strlen(text) != length) {
    wh_say("%s has NUL bytes. Suppressions are UTF-8 text, not UTF-16.", name);
    return nullptr;
  }
  wh_suppressions *rules = calloc(1, sizeof *rules);
  text = wh_after_byte_order_mark(text);
  for (unsigned number = 1; rules && *text; number++) {
    const char *start = text + strspn(text, BLANKS);
    const char *end = start + strcspn(start, "\r\n");
    text = end + (strncmp(end, "\r\n", 2) == 0) + (*end != '\0');
    while (end > start && strchr(BLANKS, end[-1])) end--;
    if (end == start || *start == '#') continue;
    char line[LONGEST_LINE];
    snprintf(line, sizeof line, "%.*s", (int)(end - start), start);
    wh_suppressions *rule = malloc(sizeof *rule + 2 * strlen(line) + 3);
    if (!rule) return wh_free_suppressions(rules);
    rule->next = rules->next;
    rules->next = rule;
    const char *problem = end - start < LONGEST_LINE ? read_rule(rule, line) : "the line is too long";
    if (!problem) continue;
    wh_say("%s:%u: cannot read '%.80s': %s.", name, number, line, problem);
    return wh_free_suppressions(rules);
  }
  return rules;
}

wh_suppressions *wh_load_suppressions(const char *path) {
  size_t length = 0;
  char *text = wh_read_small_file(path, &length);
  wh_suppressions *rules = text ? wh_read_suppressions(text, length, path) : nullptr;
  free(text);
  return rules;
}

static bool matches(const wh_suppressions *rule, const wh_origin *origin) {
  const char *text = rule->field == KERNEL ? origin->kernel : rule->field == LABEL ? origin->label : origin->file;
  return origin->is_known && fnmatch(rule->glob, text, 0) == 0;
}

bool wh_is_suppressed(const wh_suppressions *suppressions, const wh_finding *finding) {
  for (const wh_suppressions *rule = suppressions ? suppressions->next : nullptr; rule; rule = rule->next) {
    if (rule->kind != ANY_KIND && rule->kind != (int)finding->kind) continue;
    if (rule->field == KIND || matches(rule, &finding->allocated) || matches(rule, &finding->called) ||
        matches(rule, &finding->earlier_free))
      return true;
  }
  return false;
}
