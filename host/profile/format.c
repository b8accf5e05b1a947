/* The profile's file. The runtime links only the C library, so the format needs no other. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "profile/profile.h"
#include "runtime/output.h"
#include "runtime/text.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the file's records are read and written as they lie");

#define MAGIC "\x89WHP\r\n\x1a\n"
#define NO_KERNEL UINT64_MAX

typedef struct header {
  char magic[8];
  uint32_t version, mode;
  uint64_t file_size, checksum;
  uint32_t entry_number, counter_size, counter_number, text_size;
  uint64_t totals[WH_TOTAL_NUMBER];
  uint64_t map_live_size;
  uint32_t cell_number, cell_page_number;
} header;

typedef struct stored_point {
  uint64_t live_size, peak_size;
  int64_t fragmented_size;
  uint64_t kernel;
} stored_point;

typedef struct stored_entry {
  uint32_t kind, line;
} stored_entry;

static_assert(sizeof(header) == 152 && WH_COUNTER_NUMBER == 31 && WH_MOST_POINTS == 1024,
              "a change needs a new version");

/* Where each part begins. */
typedef struct parts {
  uint64_t points, entries, counters, cells, text, end;
} parts;

static parts parts_of(const header *h) {
  parts at = {.points = sizeof *h};
  at.entries = at.points + wh_point_number(h->totals[WH_LAUNCH_NUMBER]) * sizeof(stored_point);
  at.counters = at.entries + h->entry_number * sizeof(stored_entry);
  at.cells = at.counters + h->entry_number * wh_counters_size((wh_profile_mode)h->mode);
  at.text = at.cells + h->cell_number * sizeof(struct wh_cell);
  at.end = (at.text + h->text_size + 31) / 32 * 32;
  return at;
}

/* Four independent chains, since one would be most of a merge's time. Each step is a bijection, so a change within
 * one word always shows. */
static uint64_t checksum_of(const unsigned char *bytes, size_t size) {
  uint64_t sums[4] = {1, 2, 3, 4};
  for (size_t at = offsetof(header, entry_number); at + sizeof sums <= size; at += sizeof sums) {
    for (size_t n = 0; n < 4; n++) {
      uint64_t word;
      memcpy(&word, bytes + at + n * sizeof word, sizeof word);
      word = (sums[n] ^ word) * 0x9e3779b97f4a7c15U;
      sums[n] = word << 29 | word >> 35;
    }
  }
  return sums[0] + sums[1] + sums[2] + sums[3];
}

void wh_seal_bytes(unsigned char *bytes, size_t size) {
  uint64_t seal[] = {size, checksum_of(bytes, size)};
  if (size >= sizeof(header)) memcpy(bytes + offsetof(header, file_size), seal, sizeof seal);
}

/* ---- Writing ---- */

static void encode(const wh_profile *profile, wh_entry **entries, const header *h, unsigned char *bytes) {
  parts at = parts_of(h);
  memcpy(bytes, h, sizeof *h);
  for (size_t n = 0; n < wh_point_number(profile->totals[WH_LAUNCH_NUMBER]); n++) {
    const wh_point *point = &profile->points[n];
    stored_point stored = {point->live_size, point->peak_size, point->fragmented_size,
                           point->kernel ? point->kernel->index : NO_KERNEL};
    memcpy(bytes + at.points + n * sizeof stored, &stored, sizeof stored);
  }
  char *text = (char *)bytes + at.text;
  size_t counters_size = wh_counters_size(profile->mode);
  for (size_t n = 0; entries[n]; n++) {
    const wh_identity *is = &entries[n]->is;
    memcpy(bytes + at.entries + n * sizeof(stored_entry), &(stored_entry){is->kind, is->line}, sizeof(stored_entry));
    memcpy(bytes + at.counters + n * counters_size, entries[n]->counters, counters_size);
    text = stpcpy(stpcpy(stpcpy(text, is->file) + 1, is->label) + 1, is->function) + 1;
  }
  memcpy(bytes + at.cells, profile->map.cells, at.text - at.cells);
  wh_seal_bytes(bytes, at.end);
}

unsigned char *wh_encode_profile(const wh_profile *profile, size_t *size) {
  wh_entry **entries = wh_sorted_entries(profile);
  size_t text_size = 0;
  for (wh_entry **entry = entries; *entry; entry++)
    text_size += strlen((*entry)->is.file) + strlen((*entry)->is.label) + strlen((*entry)->is.function) + 3;
  header h = {.version = WH_FORMAT_VERSION,
              .mode = profile->mode,
              .entry_number = (uint32_t)profile->entry_number,
              .counter_size = (uint32_t)wh_counter_size(profile->mode),
              .counter_number = (uint32_t)wh_counter_number(profile->mode),
              .text_size = (uint32_t)text_size,
              .map_live_size = profile->map.live_size,
              .cell_number = profile->map.cell_number,
              .cell_page_number = profile->map.cell_page_number};
  memcpy(h.magic, MAGIC, sizeof h.magic);
  memcpy(h.totals, profile->totals, sizeof h.totals);
  *size = parts_of(&h).end;
  bool fits = profile->entry_number <= WH_MOST_ENTRIES && *size <= WH_LARGEST_PROFILE;
  unsigned char *bytes = fits ? wh_or_abort(calloc(1, *size)) : nullptr;
  if (bytes) encode(profile, entries, &h, bytes);
  free((void *)entries);
  return bytes;
}

/* ---- Reading ---- */

#define TOO_MANY "a profile holds at most 524,288 sites, in 256 MiB"

/* `size` is how much there is of the header, at least. */
static const char *read_header(header *h, const unsigned char *bytes, size_t size) {
  *h = (header){};
  memcpy(h, bytes, size < sizeof *h ? size : sizeof *h);
  if (!size) return "it is empty";
  if (memcmp(h->magic, MAGIC, size < sizeof h->magic ? size : sizeof h->magic) != 0) {
    return memmem(h->magic, sizeof h->magic, "WHP", 3) ? "it is corrupt: it was copied or saved as text"
                                                       : "it is not a warpheap profile";
  }
  if (h->version > WH_FORMAT_VERSION) return "it has a newer format than this release reads: update warpheap";
  if (size < sizeof *h) return "it is truncated";
  if (!h->version || h->mode == WH_NO_PROFILE || h->mode >= WH_PROFILE_MODES || h->cell_number > WH_MOST_CELLS ||
      h->counter_size != wh_counter_size((wh_profile_mode)h->mode) ||
      h->counter_number != wh_counter_number((wh_profile_mode)h->mode) || h->file_size != parts_of(h).end)
    return "it is corrupt: its header contradicts itself";
  return h->entry_number > WH_MOST_ENTRIES || h->file_size > WH_LARGEST_PROFILE ? "it is too large: " TOO_MANY
                                                                                : nullptr;
}

static stored_entry entry_at(const unsigned char *entries, uint64_t index) {
  stored_entry entry;
  memcpy(&entry, entries + index * sizeof entry, sizeof entry);
  return entry;
}

static stored_point point_at(const unsigned char *points, uint64_t index) {
  stored_point point;
  memcpy(&point, points + index * sizeof point, sizeof point);
  return point;
}

/* Returns the text that follows, or NULL if this does not end in time. */
static const char *skip_text(const char *text, const char *end) {
  const char *nul =
      text ? memchr(text, '\0', end - text > WH_LONGEST_TEXT ? WH_LONGEST_TEXT + 1 : (size_t)(end - text)) : nullptr;
  return nul ? nul + 1 : nullptr;
}

/* Fills `identities`. */
static bool is_sound(const header *h, const unsigned char *bytes, wh_identity *identities) {
  parts at = parts_of(h);
  const char *text = (const char *)bytes + at.text;
  const char *end = text + h->text_size;
  for (uint32_t n = 0; n < h->entry_number; n++) {
    stored_entry entry = entry_at(bytes + at.entries, n);
    const char *label = skip_text(text, end);
    identities[n] = (wh_identity){entry.kind, entry.line, text, label, skip_text(label, end)};
    text = skip_text(identities[n].function, end);
    if (!text || entry.kind >= WH_ENTRY_KIND_NUMBER) return false;
    if (entry.kind == WH_KERNEL && (entry.line || *identities[n].file || *label)) return false;
  }
  for (size_t n = 0; n < wh_point_number(h->totals[WH_LAUNCH_NUMBER]); n++) {
    stored_point point = point_at(bytes + at.points, n);
    bool names_a_kernel =
        point.kernel < h->entry_number && entry_at(bytes + at.entries, point.kernel).kind == WH_KERNEL;
    if ((point.kernel != NO_KERNEL && !names_a_kernel) || point.fragmented_size < -1) return false;
  }
  return text == end;
}

static void merge(wh_profile *profile, const header *h, const unsigned char *bytes, const wh_identity *identities) {
  parts at = parts_of(h);
  profile->mode = (wh_profile_mode)h->mode;
  for (int total = 0; total < WH_TOTAL_NUMBER; total++) wh_merge_total(profile, (wh_total)total, h->totals[total]);
  wh_entry *previous = nullptr;
  for (uint32_t n = 0; n < h->entry_number; n++) {
    wh_entry *entry = wh_entry_for(profile, &identities[n], previous ? previous->followed_by : nullptr);
    wh_merge_counters(profile, entry, bytes + at.counters + n * wh_counters_size(profile->mode));
    if (previous) previous->followed_by = entry;
    previous = entry;
  }
  wh_entry *kernel = nullptr;
  for (size_t n = 0; n < wh_point_number(h->totals[WH_LAUNCH_NUMBER]); n++) {
    stored_point point = point_at(bytes + at.points, n);
    kernel = point.kernel == NO_KERNEL ? nullptr : wh_entry_for(profile, &identities[point.kernel], kernel);
    wh_merge_point(profile, (uint64_t)n << wh_point_shift(h->totals[WH_LAUNCH_NUMBER]),
                   (wh_point){point.live_size, point.peak_size, point.fragmented_size, kernel});
  }
  wh_map map = {.live_size = h->map_live_size, .cell_number = h->cell_number, .cell_page_number = h->cell_page_number};
  memcpy(map.cells, bytes + at.cells, at.text - at.cells);
  wh_merge_map(profile, &map);
}

const char *wh_merge_bytes(wh_profile *profile, const unsigned char *bytes, size_t size) {
  header h;
  const char *problem = read_header(&h, bytes, size);
  if (problem) return problem;
  if (size != h.file_size) return size < h.file_size ? "it is truncated" : "it is corrupt: more follows its end";
  if (checksum_of(bytes, size) != h.checksum) return "it is corrupt: its checksum is wrong";
  if (profile->mode != WH_NO_PROFILE && profile->mode != h.mode)
    return h.mode == WH_COUNTS ? "it has counts, and the files before it have coverage"
                               : "it has coverage, and the files before it have counts";
  if (profile->entry_number > WH_MOST_ENTRIES) return "the files before it are too much: " TOO_MANY;
  /* NOLINTNEXTLINE(clang-analyzer-optin.taint.TaintedAlloc): read_header has bounded it */
  wh_identity *identities = wh_or_abort(calloc(h.entry_number + 1, sizeof *identities));
  bool sound = is_sound(&h, bytes, identities);
  if (sound) merge(profile, &h, bytes, identities);
  free(identities);
  return sound ? nullptr : "it is corrupt: its records contradict each other";
}

/* The header says how much to read, so a foreign file costs nothing, and a pipe works. */
static const char *merge_stream(wh_profile *profile, FILE *stream) {
  header h = {};
  unsigned char start[sizeof h];
  size_t size = fread(start, 1, sizeof start, stream);
  if (ferror(stream)) return strerror(errno);
  const char *problem = read_header(&h, start, size);
  if (problem) return problem;
  /* NOLINTNEXTLINE(clang-analyzer-optin.taint.TaintedAlloc): likewise */
  unsigned char *bytes = wh_or_abort(malloc(h.file_size + 1));
  memcpy(bytes, start, size);
  if (!feof(stream)) size += fread(bytes + size, 1, h.file_size + 1 - size, stream);
  problem = ferror(stream) ? strerror(errno) : wh_merge_bytes(profile, bytes, size);
  free(bytes);
  return problem;
}

bool wh_merge_file(wh_profile *profile, const char *path) {
  FILE *stream = fopen(path, "rbe");
  const char *problem = stream ? merge_stream(profile, stream) : strerror(errno);
  if (stream) fclose(stream);
  if (problem) wh_say("cannot read %s: %s.", path, problem);
  return !problem;
}

bool wh_merge_profile(wh_profile *profile, const wh_profile *other) {
  size_t size = 0;
  unsigned char *bytes = wh_encode_profile(other, &size);
  const char *problem = bytes ? wh_merge_bytes(profile, bytes, size) : TOO_MANY;
  free(bytes);
  if (problem) wh_say("cannot merge a profile: %s.", problem);
  return !problem;
}

bool wh_save_profile(const wh_profile *profile, const char *path) {
  size_t size = 0;
  unsigned char *bytes = wh_encode_profile(profile, &size);
  if (!bytes) wh_say("cannot write %s: " TOO_MANY ".", path);
  wh_output out;
  bool saved =
      bytes && wh_open_output(&out, path) && wh_finish_output(&out, fwrite(bytes, 1, size, out.stream) == size);
  free(bytes);
  return saved;
}
