/* WH_LAUNCH for C, where it cannot define functions. The macro calls capture() as if it were the kernel. capture()
 * names every register and stack slot that can hold an argument, and each thread passes them on. */
#include <warpheap/emu/inner.h>

#if defined(__x86_64__)
#define INTEGER_REGISTERS(X) X(0) X(1) X(2) X(3) X(4) X(5)
#elif defined(__aarch64__)
#define INTEGER_REGISTERS(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)
#else
#error "WH_LAUNCH does not know this processor's calling convention"
#endif
#define FLOAT_REGISTERS(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7)

/* A large structure goes on the stack on x86-64, where it is copied faster than words are. */
#if defined(__x86_64__)
#define STACK_SLOTS(X) X(0) X(1) X(2) X(3)
typedef struct slot {
  uint64_t words[8];
} slot;
#else
/* clang-format off */
#define STACK_SLOTS(X)                                                                  \
  X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) \
  X(16) X(17) X(18) X(19) X(20) X(21) X(22) X(23) X(24) X(25) X(26) X(27) X(28) X(29) X(30) X(31)
/* clang-format on */
typedef uint64_t slot;
#endif

#define INTEGER_PARAMETER(n) uint64_t integer##n,
#define FLOAT_PARAMETER(n) double real##n,
#define STACK_PARAMETER(n) slot slot##n,
#define PARAMETERS \
  INTEGER_REGISTERS(INTEGER_PARAMETER) FLOAT_REGISTERS(FLOAT_PARAMETER) STACK_SLOTS(STACK_PARAMETER) uint64_t last

typedef struct launch {
  wh_emu_launch_ shape;
  wh_emu_function_ *kernel;
} launch;

typedef struct call {
  wh_emu_function_ *kernel;
  uint64_t integers[8];
  double reals[8];
  slot slots[256 / sizeof(slot)];
} call;

/* A stack, since an argument of WH_LAUNCH may itself launch a kernel. */
enum { DEEPEST = 16 };
static thread_local launch pending[DEEPEST];
static thread_local unsigned depth;

__attribute__((always_inline)) static inline void replay(const call *c) {
#define INTEGER_ARGUMENT(n) c->integers[n],
#define FLOAT_ARGUMENT(n) c->reals[n],
#define STACK_ARGUMENT(n) c->slots[n],
  ((void (*)(PARAMETERS))c->kernel)(INTEGER_REGISTERS(INTEGER_ARGUMENT) FLOAT_REGISTERS(FLOAT_ARGUMENT)
                                        STACK_SLOTS(STACK_ARGUMENT) 0);
}

static void replay_in_plane(void *argument) { WH_EMU_EACH_IN_PLANE_(replay(argument)) }
static void replay_in_lane(void *argument) { WH_EMU_EACH_IN_LANE_(replay(argument)) }

/* Slots beyond the real arguments are the caller's own frame, which is read and never used. */
__attribute__((no_sanitize_address)) static void capture(PARAMETERS) {
  (void)last;
  launch l = pending[--depth % DEEPEST];
  call c = {.kernel = l.kernel};
#define SAVE_INTEGER(n) c.integers[n] = integer##n;
#define SAVE_FLOAT(n) c.reals[n] = real##n;
#define SAVE_SLOT(n) c.slots[n] = slot##n;
  INTEGER_REGISTERS(SAVE_INTEGER)
  FLOAT_REGISTERS(SAVE_FLOAT)
  STACK_SLOTS(SAVE_SLOT) wh_emu_start_(l.shape, (wh_emu_loops_){replay_in_plane, replay_in_lane, &c});
}

wh_emu_function_ *wh_emu_launcher_(wh_emu_launch_ shape, wh_emu_function_ *kernel) {
  pending[depth++ % DEEPEST] = (launch){shape, kernel};
  return (wh_emu_function_ *)capture;
}
