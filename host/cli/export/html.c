/* page.html, with the profile's JSON in place of a marker. */
#include <string.h>

#include "cli/json.h"

#define MARKER "PROFILE_JSON"

static const char page[] = {
#embed "page.html" suffix(, 0)
};

/* A `<` could end the script element, or begin a comment in it. JSON has it only within strings. */
static int write_escaped(const char *text, size_t size, void *stream) {
  for (size_t n = 0; n < size; n++) {
    if ((text[n] == '<' ? fputs("\\u003c", stream) : fputc(text[n], stream)) == EOF) return -1;
  }
  return 0;
}

bool wh_export_html(FILE *stream, const wh_summary *summary) {
  const char *marker = strstr(page, MARKER);
  json_t *profile = wh_profile_json(summary);
  fwrite(page, 1, (size_t)(marker - page), stream);
  bool written = json_dump_callback(profile, write_escaped, stream, JSON_COMPACT) == 0;
  json_decref(profile);
  return written && fputs(marker + strlen(MARKER), stream) != EOF;
}
