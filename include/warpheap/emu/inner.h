/* What the dialect's inline code shares with the emulator's library. Names that end in _ are no interface. */
#ifndef WARPHEAP_EMU_INNER_H
#define WARPHEAP_EMU_INNER_H

#include <warpheap/emu/switch.h>
#include <warpheap/emu_core.h>

#ifdef __cplusplus
extern "C" {
#endif

/* With the default model for executables, the linker rewrites an instruction whose flags gcc's UBSan tests. */
#if defined(__PIE__) || !defined(__PIC__)
#define WH_EMU_PER_CORE_ __attribute__((visibility("hidden"), tls_model("local-exec"))) __thread
#else
#define WH_EMU_PER_CORE_ __attribute__((visibility("hidden"))) __thread
#endif

#define WH_EMU_SECOND_(first, second, ...) second

/* __shared__ variables are thread-local, and this alignment shows in the program's headers if it has any. */
#define WH_EMU_SHARED_ALIGNMENT_ 128

/* Real variables, so that a debugger can print them and break on them. */
extern WH_EMU_PER_CORE_ wh_dim3 threadIdx, blockIdx, blockDim, gridDim;
extern WH_EMU_PER_CORE_ int warpSize;

enum { WH_EMU_WITH_CARE_ = 1 };

/* A thread that has a stack of its own. */
typedef struct __attribute__((aligned(64))) wh_emu_lane_ {
  wh_emu_context_ context;
  /* Runs when this one gives way; plus WH_EMU_WITH_CARE_ if only the library may switch to it. A signal may suspend a
   * thread, and then changes it. */
  char *volatile next;
  const void *place;
  unsigned request;
  wh_dim3 index;
} wh_emu_lane_;

/* They lie in an array after the lanes', so that a large block's lanes alone fit the processor's first cache. */
typedef struct __attribute__((aligned(64))) wh_emu_operands_ {
  uint64_t mask, value, result;
  unsigned source;
} wh_emu_operands_;
enum { WH_EMU_BLOCK_LANES_ = 1024 + 2 };
#define WH_EMU_OPERANDS_(lane) ((wh_emu_operands_ *)((lane) + WH_EMU_BLOCK_LANES_))

typedef struct wh_emu_core_ {
  wh_emu_lane_ *running;      /* NULL outside a kernel */
  unsigned row_end;           /* blockDim.x while a block's threads run in a plain loop, else zero */
  int steps_left, polls_left; /* before the running thread gives way */
  bool has_changed_memory;    /* by an atomic */
  bool is_seeded;
  bool is_unscheduled; /* the thread goes through the heap alone, and is not to be suspended */
  unsigned first_warp; /* of the block, counted through the grid */
  unsigned spread;     /* keeps cores off each other's pages, and so cache lines */
  unsigned kernel;
  uint64_t launch; /* counts them */
  void *dynamic_shared;
} wh_emu_core_;
extern WH_EMU_PER_CORE_ wh_emu_core_ wh_emu_here_;

typedef struct wh_emu_launch_ {
  const char *name;
  wh_dim3 grid, block;
  size_t shared_bytes;
} wh_emu_launch_;

/* Loops around a kernel: WH_EMU_EACH_IN_PLANE_ and WH_EMU_EACH_IN_LANE_. */
typedef struct wh_emu_loops_ {
  void (*in_plane)(void *argument), (*in_lane)(void *argument);
  void *argument;
} wh_emu_loops_;

wh_emu_status wh_emu_start_(wh_emu_launch_ launch, wh_emu_loops_ loops);

/* For WH_LAUNCH in C: returns a function that, called with the kernel's own type and arguments, launches it. */
typedef void wh_emu_function_(void);
wh_emu_function_ *wh_emu_launcher_(wh_emu_launch_ shape, wh_emu_function_ *kernel);

/* Why a thread gives way. */
typedef enum wh_emu_operation_ {
  WH_EMU_STEP_,
  WH_EMU_INTERRUPTED_,
  WH_EMU_SLEEP_, /* the value is in nanoseconds */
  WH_EMU_POLL_,  /* after an atomic that only read; the value is its address */
  WH_EMU_SPIN_,  /* interrupted in a loop that goes nowhere */
  WH_EMU_END_,
  WH_EMU_FAILED_,
  WH_EMU_ACTIVE_,
  WH_EMU_BARRIER_,
  WH_EMU_BARRIER_COUNT_,
  WH_EMU_BARRIER_AND_,
  WH_EMU_BARRIER_OR_,
  WH_EMU_SYNC_, /* from here on they have a mask */
  WH_EMU_BALLOT_,
  WH_EMU_ANY_,
  WH_EMU_ALL_,
  WH_EMU_UNIFORM_,
  WH_EMU_MATCH_ANY_,
  WH_EMU_MATCH_ALL_,
  WH_EMU_ADD_,
  WH_EMU_MIN_,
  WH_EMU_MAX_,
  WH_EMU_AND_,
  WH_EMU_OR_,
  WH_EMU_XOR_,
  WH_EMU_SHUFFLE_,
  WH_EMU_SHUFFLE_UP_,
  WH_EMU_SHUFFLE_DOWN_,
  WH_EMU_SHUFFLE_XOR_,
  WH_EMU_OPERATIONS_
} wh_emu_operation_;

/* A request is an operation, this flag, and a line. The flag says that the mask is a 32-bit 0xffffffff. */
enum { WH_EMU_WHOLE_WARP_ = 32, WH_EMU_LINE_SHIFT_ = 6 };
#define WH_EMU_REQUEST_(operation, line) ((unsigned)(line) << WH_EMU_LINE_SHIFT_ | (unsigned)(operation))

/* Stores only what the operation has. */
WH_EMU_INLINE_ void wh_emu_note_(wh_emu_lane_ *lane, unsigned request, const void *place, uint64_t mask, uint64_t value,
                                 unsigned source) {
  unsigned operation = request % WH_EMU_WHOLE_WARP_;
  lane->request = request;
  lane->place = place;
  if (operation >= WH_EMU_SYNC_) WH_EMU_OPERANDS_(lane)->mask = mask;
  if (operation >= WH_EMU_SHUFFLE_) WH_EMU_OPERANDS_(lane)->source = source;
  if (operation != WH_EMU_BARRIER_ && operation != WH_EMU_END_ && operation != WH_EMU_STEP_)
    WH_EMU_OPERANDS_(lane)->value = value;
}

WH_EMU_INLINE_ wh_emu_lane_ *wh_emu_pass_on_(wh_emu_lane_ *lane, void *next) {
  return (wh_emu_lane_ *)wh_emu_switch_(&lane->context, (wh_emu_context_ *)next);
}

/* Returns the lane that the thread has afterwards. */
wh_emu_lane_ *wh_emu_request_with_care_(unsigned request, const void *place, uint64_t mask, uint64_t value,
                                        unsigned source);

/* Lets other threads run until the request has its result. `place` is a file's name or, where the line is zero, a
 * return address. A shuffle's `source` is its width << 8 | its operand. */
WH_EMU_INLINE_ uint64_t wh_emu_request_(unsigned request, const void *place, uint64_t mask, uint64_t value,
                                        unsigned source) {
  wh_emu_lane_ *lane = wh_emu_here_.running;
  char *next = NULL;
  if (__builtin_expect(lane && !((uintptr_t)(next = lane->next) & WH_EMU_WITH_CARE_), 1)) {
    wh_emu_note_(lane, request, place, mask, value, source);
    lane = wh_emu_pass_on_(lane, next);
  } else {
    lane = wh_emu_request_with_care_(request, place, mask, value, source);
  }
  /* Set here, the compiler can keep them in registers. */
  wh_emu_here_.running = lane;
  threadIdx.x = lane->index.x;
  threadIdx.y = lane->index.y;
  threadIdx.z = lane->index.z;
  return WH_EMU_OPERANDS_(lane)->result;
}

/* Runs `call` for the threads of one plane of a block; or, once one of them has had to wait, for no more. A signal may
 * suspend a thread, so the accesses must be made. After a volatile store of the index, gcc would load it again. */
#define WH_EMU_EACH_IN_PLANE_(call)                                                           \
  for (;;) {                                                                                  \
    unsigned wh_x_ = 0;                                                                       \
    do {                                                                                      \
      threadIdx.x = wh_x_;                                                                    \
      __asm__ volatile("" : : "m"(threadIdx.x));                                              \
      call;                                                                                   \
    } while (++wh_x_ < *(volatile unsigned *)&wh_emu_here_.row_end);                          \
    if (!*(volatile unsigned *)&wh_emu_here_.row_end || threadIdx.y + 1 == blockDim.y) break; \
    *(volatile unsigned *)&threadIdx.y = threadIdx.y + 1;                                     \
  }

/* Runs `call` for each thread that this fiber is given, until it is given a plane or a thread of a later launch. */
#define WH_EMU_EACH_IN_LANE_(call)                                                                                     \
  for (const uint64_t wh_launch_ = wh_emu_here_.launch; wh_launch_ == wh_emu_here_.launch && !wh_emu_here_.row_end;) { \
    call;                                                                                                              \
    wh_emu_request_(WH_EMU_END_, NULL, 0, 0, 0);                                                                       \
  }

/* A request for WH_EMU_STEP_ or WH_EMU_POLL_, which need not give way, and which the host may reach too. */
void wh_emu_give_way_(unsigned request, const void *place, uint64_t value);

WH_EMU_INLINE_ void wh_emu_step_(const void *place, unsigned line) {
  if (__builtin_expect(--wh_emu_here_.steps_left < 0, 0))
    wh_emu_give_way_(WH_EMU_REQUEST_(WH_EMU_STEP_, line), place, 0);
}

WH_EMU_INLINE_ void wh_emu_set_unscheduled_(bool is_unscheduled) {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  wh_emu_here_.is_unscheduled = is_unscheduled;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

WH_EMU_INLINE_ unsigned wh_emu_thread_number_(void) {
  return (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
}

WH_EMU_INLINE_ unsigned wh_emu_warp_number_(void) {
  return wh_emu_here_.first_warp + (wh_emu_thread_number_() >> __builtin_ctz((unsigned)warpSize));
}

#ifdef __cplusplus
}
#endif

#endif
