/* The test machine: a few narrow warps, whose lanes are fibers. It runs them until each stands at an atomic, and leaves
 * the choice of the next step to its caller. */
#ifndef WH_PROOF_MACHINE_H
#define WH_PROOF_MACHINE_H

#include "ordering.h"

enum { MOST_LANES = 64, MOST_LATE_STEPS = 16, MOST_MOVES = MOST_LANES + MOST_TRACKED_LANES + MOST_LATE_STEPS };

typedef struct kernel {
  void (*body)(unsigned lane); /* numbered across the machine */
  unsigned warps, width;
  memory_model model;
} kernel;

typedef struct scheduler {
  bool (*lets_pass)(const atomic_step *step); /* without a move; UNTRACKED gives it no step */
  bool (*splits_off)(void);                   /* whether a lane goes on without waiting for its warp to converge */
  bool backtracks;                            /* lanes are journaled too, so that undo_to can return to any move */
} scheduler;

typedef enum move_kind {
  TAKE_STEP,
  SEND_OFF, /* the lane goes on, and its step becomes a late one */
  LAND,
} move_kind;

typedef struct move {
  uint8_t kind, lane, late_step;
} move;

/* After reset_ordering. */
void launch(kernel k, const scheduler *s);

/* Returns zero once the kernel has ended. Fails on a deadlock. */
unsigned list_moves(move moves[MOST_MOVES]);
void make_move(move chosen);

/* The journal's hash, with the lanes' registers and stacks. */
uint64_t state_hash(void);

/* In a lane: how often it has paused since it last asked. */
unsigned take_pause_count(void);

#endif
