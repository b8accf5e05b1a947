/* Turns the scripts of cases.h into kernels. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <warpheap/stack.h>

#include "cases.h"
#include "ledger.h"
#include "schedules.h"

enum { MOST_CALLS = 32 };

typedef struct call {
  char verb; /* its sign in the script; zero after the last */
  unsigned slot;
  request wanted;
} call;

static call calls[MOST_TRACKED_LANES][MOST_CALLS];
static uint64_t mailboxes['z' - 'a' + 1];

static void send(unsigned slot, void *block) {
  lane_issue(SITE("store", STEP_STORE, false), &mailboxes[slot], (uintptr_t)block, 0);
}

static void *receive(unsigned slot) {
  for (;; lane_pause()) {
    lane_issue(SITE("load", STEP_LOAD, false), &mailboxes[slot], 0, 0);
    uint64_t block = lane_await();
    if (block) return (void *)block; /* NOLINT(performance-no-int-to-ptr) */
  }
}

static void run_calls(unsigned lane) {
  wh_stack stack;
  wh_stack_begin(&stack);
  char *frame = nullptr;
  size_t frame_bytes = 0;
  for (const call *c = calls[lane]; c->verb; c++) {
    if (c->verb == '=') take(c->slot, c->wanted);
    if (c->verb == '-') give(c->slot);
    if (c->verb == '~') give_in_a_race(c->slot);
    if (c->verb == '>') send(c->slot, SafeMalloc(c->wanted.size, nullptr));
    if (c->verb == '*') send(c->slot, wh_calloc(1, c->wanted.size));
    if (c->verb == '<') SafeFree(receive(c->slot), nullptr);
    if (c->verb == '^') SafeFree(wh_realloc(receive(c->slot), 1), nullptr);
    if (c->verb == '+') frame = wh_stack_push(&stack, frame_bytes = c->wanted.size);
    if (c->verb == '+' || c->verb == '.') lane_touch(frame, frame_bytes, true);
    if (c->verb == '.') wh_stack_end(&stack);
  }
}

static char *parse_call(char *text, call *c) {
  *c = (call){.verb = '=', .wanted.alignment = WH_GRANULE};
  if (strchr("-~<>*^+.", *text)) c->verb = *text++;
  if (c->verb != '+' && c->verb != '.') c->slot = (unsigned)(*text++ - 'a');
  if (c->verb == '+' || *text == '=') c->wanted.size = (uint32_t)strtoul(text + (*text == '='), &text, 10);
  if (*text == '@') c->wanted.alignment = (uint32_t)strtoul(text + 1, &text, 10);
  c->wanted.has_room = *text == '!';
  return text + c->wanted.has_room;
}

static kernel compile(const char *script) {
  unsigned lanes[MOST_TRACKED_LANES] = {};
  kernel k = {run_calls, 0, 1, IN_ORDER};
  for (const char *at = script; *at; at++) {
    k.warps += *at == '/';
    if (*at == '|' && ++lanes[k.warps] == k.width) k.width++;
  }
  k.warps++;
  memset(calls, 0, sizeof calls);
  unsigned lane = 0;
  unsigned count = 0;
  for (char *at = (char *)script; *at;) {
    if (*at == '|' || *at == '/') {
      lane = *at == '|' ? lane + 1 : (lane / k.width + 1) * k.width;
      count = 0;
    }
    if (lane >= MOST_TRACKED_LANES || count == MOST_CALLS - 1) fail("the script is too long");
    at = strchr(" |/", *at) ? at + 1 : parse_call(at, &calls[lane][count++]);
  }
  return k;
}

kernel prepare_case(const race_case *c) {
  char options[128];
  snprintf(options, sizeof options, "count=0:%s", c->options ? c->options : "");
  setenv("WARPHEAP_OPTIONS", options, true);
  open_heap(c->pages);
  if (wh_the_heap.ring_bytes) wh_the_heap.ring_bytes = 64;
  if (c->is_unlimited) wh_the_heap.limit_bytes = 4 * wh_the_heap.block_bytes;
  run_at_random(compile(c->before));
  return compile(c->race);
}
