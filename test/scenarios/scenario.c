#include "scenario.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

uint32_t scenario_seed;

static void *shared[1024];
static unsigned shared_count;
static FILE *captured;
static int real_stderr;

#if defined(__HIP__)
#define GPU(name) hip##name
#else
#define GPU(name) cuda##name
#endif

static void *get_zeros(size_t bytes) {
  void *memory = NULL;
  EXPECT_EQ(GPU(MallocManaged)(&memory, bytes), 0);
  memset(memory, 0, bytes);
  return memory;
}
static void put_back(void *memory) { EXPECT_EQ(GPU(Free)(memory), 0); }
static int launch_error(void) { return GPU(GetLastError)(); }
void copy_from_device(void *to, const void *from, size_t bytes) {
  EXPECT_EQ(GPU(Memcpy)(to, from, bytes, GPU(MemcpyDeviceToHost)), 0);
}

void *shared_zeros(size_t bytes) {
  EXPECT(shared_count < sizeof shared / sizeof *shared);
  return shared[shared_count++] = get_zeros(bytes);
}

const char *take_messages(void) {
  static char text[8192];
  fflush(stderr);
  ssize_t length = pread(fileno(captured), text, sizeof text - 1, 0);
  text[length > 0 ? length : 0] = '\0';
  if (ftruncate(fileno(captured), 0) != 0 || lseek(fileno(captured), 0, SEEK_SET) != 0) abort();
  return text;
}

void stop_capturing(void) {
  if (!captured) return;
  const char *left = take_messages();
  dup2(real_stderr, STDERR_FILENO);
  close(real_stderr);
  fclose(captured);
  captured = NULL;
  fputs(left, stderr);
}

void expect_between(const char *file, int line, const char *what, uint64_t value, uint64_t low, uint64_t high) {
  if (value >= low && value <= high) return;
  char text[512];
  snprintf(text, sizeof text, "%s is %" PRIu64 ", not %" PRIu64 " to %" PRIu64 " (seed %" PRIu32 ")", what, value, low,
           high, scenario_seed);
  stop_capturing();
  scenario_failed(file, line, text);
}

void expect_mentions(const char *file, int line, const char *text, const char *part, unsigned times) {
  unsigned found = 0;
  for (const char *at = text; (at = strstr(at, part)) != NULL; at++) found++;
  if (found != times) printf("messages: %s\n", text);
  expect_between(file, line, part, found, times, times);
}

bool has_option(const char *text) {
  const char *options = getenv("WARPHEAP_OPTIONS");
  return options && strstr(options, text);
}

void use_heap_of(size_t bytes) {
  EXPECT_EQ(wh_heap_reset(), WH_OK);
  EXPECT_EQ(wh_heap_set_size(bytes + 1), WH_OK); /* a new heap, whose faults are reported afresh */
  EXPECT_EQ(wh_heap_set_size(bytes), WH_OK);
}

void run_scenario(void (*scenario)(void), uint32_t seed) {
  static bool first = true;
  scenario_seed = seed;
  captured = tmpfile();
  real_stderr = dup(STDERR_FILENO);
  if (!captured || real_stderr < 0) abort();
  dup2(fileno(captured), STDERR_FILENO);
  if (!first) use_heap_of(256 * MIB);
  first = false;
  scenario();
  EXPECT_EQ(launch_error(), 0);
  EXPECT_EQ(wh_heap_check(), WH_OK);
  EXPECT_MENTIONS(take_messages(), "warpheap", 0);
  EXPECT_EQ(wh_heap_reset(), WH_OK); /* what is left is no leak */
  stop_capturing();
  while (shared_count) put_back(shared[--shared_count]);
}

wh_stats stats_now(void) {
  wh_stats stats;
  EXPECT_EQ(wh_heap_stats(&stats), WH_OK);
  return stats;
}

static __global__ void allocating(void **blocks, const size_t *sizes, size_t size, unsigned count) {
  unsigned i = thread_number();
  if (i >= count || blocks[i]) return;
  if (sizes) size = sizes[i];
  if (!size) return;
  blocks[i] = malloc(size);
  if (blocks[i]) stamp(blocks[i], size, i);
}

static unsigned allocate(void **blocks, const size_t *sizes, size_t size, unsigned count) {
  WH_LAUNCH(allocating, blocks_for(count), count < 256 ? count : 256, blocks, sizes, size, count);
  unsigned nulls = 0;
  for (unsigned i = 0; i < count; i++) nulls += !blocks[i] && (!sizes || sizes[i]);
  return nulls;
}

unsigned allocate_each(void **blocks, const size_t *sizes, unsigned count) { return allocate(blocks, sizes, 0, count); }
unsigned allocate_all(void **blocks, size_t size, unsigned count) { return allocate(blocks, NULL, size, count); }

void *allocate_one(size_t size) {
  void **block = SHARED(void *, 1);
  allocate_all(block, size, 1);
  return *block;
}

static __global__ void freeing(void **blocks, unsigned count, unsigned step) {
  unsigned i = thread_number();
  if (i >= count || i % step) return;
  free(blocks[i]);
  blocks[i] = NULL;
}

void free_every(void **blocks, unsigned count, unsigned step) {
  WH_LAUNCH(freeing, blocks_for(count), 256, blocks, count, step);
}

static __global__ void freeing_one(void *block) { free(block); }
void free_one(void *block) { WH_LAUNCH(freeing_one, 1, 1, block); }

typedef struct extent {
  uintptr_t start, end;
} extent;

static int by_start(const void *a, const void *b) {
  return (((const extent *)a)->start > ((const extent *)b)->start) -
         (((const extent *)a)->start < ((const extent *)b)->start);
}

void expect_disjoint(void *const *blocks, const size_t *sizes, unsigned count) {
  extent *extents = SHARED(extent, count);
  for (unsigned i = 0; i < count; i++) {
    extents[i].start = (uintptr_t)blocks[i];
    extents[i].end = blocks[i] ? extents[i].start + sizes[i] : 0;
    EXPECT_EQ(extents[i].start % 16, 0);
  }
  qsort(extents, count, sizeof *extents, by_start);
  for (unsigned i = 1; i < count; i++) EXPECT_BETWEEN(extents[i].start, extents[i - 1].end, UINTPTR_MAX);
}
