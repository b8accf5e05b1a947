#include "emu/signals.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

#include "emu/image.h"
#include "emu/report.h"
#include "runtime/clock.h"

/* Programs seldom use it, and debuggers pass it on in silence. */
#define TICK SIGURG

enum { HANDLER_STACK_BYTES = 256 << 10 };

static const int handled[] = {TICK, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};
enum { HANDLED = sizeof handled / sizeof *handled };

static struct sigaction programs_actions[NSIG];
static sigset_t programs_mask;
static bool has_lent_stack;
static int postponed;

/* ---- The processor's state in a handler ---- */

#if defined(__x86_64__)
static uintptr_t counter_in(const mcontext_t *state) { return (uintptr_t)state->gregs[REG_RIP]; }
static uintptr_t stack_in(const mcontext_t *state) { return (uintptr_t)state->gregs[REG_RSP]; }
static uint64_t hash_registers(uint64_t hash, const mcontext_t *state) {
  return wh_hash_words(wh_hash_words(hash, state->gregs, state->gregs + REG_RIP), state->fpregs->_xmm,
                       state->fpregs->_xmm + 16);
}
#else
static uintptr_t counter_in(const mcontext_t *state) { return state->pc; }
static uintptr_t stack_in(const mcontext_t *state) { return state->sp; }
static uint64_t hash_registers(uint64_t hash, const mcontext_t *state) {
  const struct fpsimd_context *vectors = (const void *)state->__reserved;
  return wh_hash_words(wh_hash_words(hash, state->regs, state->regs + 31), vectors->vregs, vectors->vregs + 32);
}
#endif

/* As a return address, which names the instruction before it; NULL in a library. */
static const void *place_in(const mcontext_t *state) {
  const wh_emu_image *image = wh_emu_own_image();
  uintptr_t counter = counter_in(state);
  return counter - image->code < image->code_bytes ? (const char *)counter + 1 : nullptr; /* NOLINT(*-int-to-ptr) */
}

/* ---- The timer ----
 *
 * A thread that is found at one instruction three times, with no request between, is in a loop of its own; so it holds
 * none of libc's locks, and is not within the emulator. If its registers and stack are the same too, the loop only
 * waits, and suspending it there or later makes no difference to a seed's run. */

enum {
  SLOW_TICK = 10000000,
  FAST_TICK = 50000, /* where one thread spins, hundreds may */
  FAST_TICKS = 64,
  SIGHTINGS = 16,
  SEEDED_TURN = 2000000000, /* how long a thread that seems to work may run, at the price of an exact replay */
};

typedef struct ticker {
  timer_t timer;
  pid_t thread;
  bool is_on;
  unsigned fast_ticks;
  int64_t last_tick, since; /* on the thread's processor clock */
  uint64_t stretch;         /* names the running thread's time between two requests */
  struct {
    const void *place;
    uint64_t state;
    unsigned times, times_alike;
  } sightings[SIGHTINGS];
  unsigned sighting_count;
} ticker;

static ticker tickers[WH_EMU_SEATS];
static bool has_interrupted_work;
static thread_local ticker *own_ticker;
static thread_local pid_t own_thread;
thread_local unsigned wh_emu_rounds;

static void set_timer(const ticker *t, long nanoseconds) {
  if (t->thread) timer_settime(t->timer, 0, &(struct itimerspec){.it_value.tv_nsec = nanoseconds}, nullptr);
}

void wh_emu_start_timer(unsigned worker) {
  ticker *t = own_ticker = &tickers[worker];
  if (!own_thread) own_thread = gettid();
  if (t->thread != own_thread) {
    if (t->thread) timer_delete(t->timer);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = TICK, .sigev_value.sival_ptr = t};
    event._sigev_un._tid = own_thread;
    t->thread = timer_create(CLOCK_MONOTONIC, &event, &t->timer) == 0 ? own_thread : 0;
  }
  t->stretch = 0;
  t->last_tick = 0;
  t->is_on = true;
  set_timer(t, t->fast_ticks ? FAST_TICK : SLOW_TICK);
}

void wh_emu_stop_timer(unsigned worker) {
  *(volatile bool *)&tickers[worker].is_on = false;
  set_timer(&tickers[worker], 0);
}

/* Whether, and as what, the running thread should give way; WH_EMU_STEP_ if not. */
static wh_emu_operation_ judge(ticker *t, const mcontext_t *state, const void *place, int64_t now) {
  const wh_emu_lane *lane = wh_emu_here_.running;
  uint64_t words[] = {(uintptr_t)lane, wh_emu_rounds, wh_emu_here_.first_warp, wh_emu_thread_number_()};
  uint64_t stretch = wh_hash_words(1, words, words + 4);
  if (stretch != t->stretch) {
    t->stretch = stretch;
    t->since = now;
    t->sighting_count = 0;
  }
  if (!place) return WH_EMU_STEP_;
  const void *stack = (const void *)(stack_in(state) & ~(uintptr_t)7); /* NOLINT(performance-no-int-to-ptr) */
  uint64_t fingerprint =
      hash_registers(wh_fiber_fingerprint(&wh_emu_annex_of(wh_emu_entered, lane)->fiber, stack), state);
  unsigned known = t->sighting_count < SIGHTINGS ? t->sighting_count : SIGHTINGS;
  unsigned n = 0;
  while (n < known && t->sightings[n].place != place) n++;
  if (n == known) {
    n = t->sighting_count++ % SIGHTINGS;
    t->sightings[n].place = place;
    t->sightings[n].times = t->sightings[n].times_alike = 0;
  }
  t->sightings[n].times_alike = t->sightings[n].state == fingerprint ? t->sightings[n].times_alike + 1 : 1;
  t->sightings[n].state = fingerprint;
  if (++t->sightings[n].times < 3) return WH_EMU_STEP_;
  if (t->sightings[n].times_alike >= 3) return WH_EMU_SPIN_;
  if (t->sightings[n].times_alike == 2) return WH_EMU_STEP_;
  bool must_replay = wh_emu_here_.is_seeded && !has_interrupted_work && !wh_emu_has_failed();
  if (must_replay && now - t->since < SEEDED_TURN) return WH_EMU_STEP_;
  if (must_replay) has_interrupted_work = true;
  return WH_EMU_INTERRUPTED_;
}

static void on_tick(ticker *t, const mcontext_t *state) {
  int64_t now = wh_nanoseconds_on(CLOCK_THREAD_CPUTIME_ID);
  wh_emu_operation_ operation = WH_EMU_STEP_;
  const void *place = place_in(state);
  /* A thread that a debugger or the system has held up is no sighting. */
  if (now - t->last_tick >= (t->fast_ticks ? FAST_TICK : SLOW_TICK) / 2) {
    t->last_tick = now;
    t->fast_ticks -= t->fast_ticks != 0;
    if (wh_emu_here_.running && !wh_emu_here_.is_unscheduled) operation = judge(t, state, place, now);
  }
  if (operation == WH_EMU_SPIN_) t->fast_ticks = FAST_TICKS;
  set_timer(t, t->fast_ticks ? FAST_TICK : SLOW_TICK);
  if (operation != WH_EMU_STEP_) wh_emu_request_(operation, place, 0, 0, 0);
}

/* ---- Handlers ---- */

static bool is_plain_function(const struct sigaction *action) {
  return !(action->sa_flags & SA_SIGINFO) && action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN;
}

static void pass_on(int signal, siginfo_t *info, void *context) {
  const struct sigaction *action = &programs_actions[signal];
  if (is_plain_function(action)) {
    action->sa_handler(signal);
  } else if (action->sa_handler != SIG_DFL && action->sa_handler != SIG_IGN) {
    action->sa_sigaction(signal, info, context);
  } else if (signal != TICK) {
    sigaction(signal, action, nullptr);
    if (info->si_code <= 0) raise(signal); /* a fault comes again by itself */
  }
}

static void on_signal(int signal, siginfo_t *info, void *context) {
  int error = errno;
  const mcontext_t *state = &((const ucontext_t *)context)->uc_mcontext;
  if (signal == TICK && info->si_code == SI_TIMER && info->si_value.sival_ptr == own_ticker) {
    if (own_ticker->is_on) on_tick(own_ticker, state);
  } else if (signal == TICK || !wh_emu_here_.running) {
    pass_on(signal, info, context);
  } else if (is_plain_function(&programs_actions[signal])) {
    /* A test framework's handler jumps back to its runner, which it can only do from the launching thread. */
    __atomic_store_n(&postponed, signal, __ATOMIC_RELAXED);
    wh_emu_stop_thread(WH_EMU_CRASH, (const char *)counter_in(state) + 1, 0, /* NOLINT(performance-no-int-to-ptr) */
                       "a thread crashed with SIG%s", sigabbrev_np(signal));
  } else {
    char what[64] = "a thread crashed with SIG";
    wh_emu_print_last_words(strncat(what, sigabbrev_np(signal), 8), place_in(state));
    pass_on(signal, info, context);
  }
  errno = error;
}

/* A thread whose stack has overflowed needs another for the handler. Returns whether it had none. */
static bool lend_stack(unsigned worker) {
  static char *handler_stacks[WH_EMU_SEATS];
  stack_t current;
  if (sigaltstack(nullptr, &current) != 0 || !(current.ss_flags & SS_DISABLE)) return false;
  if (!handler_stacks[worker]) {
    void *memory = mmap(nullptr, HANDLER_STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return false;
    handler_stacks[worker] = memory;
  }
  return sigaltstack(&(stack_t){.ss_sp = handler_stacks[worker], .ss_size = HANDLER_STACK_BYTES}, nullptr) == 0;
}

void wh_emu_admit_signals(unsigned worker) {
  sigset_t admitted;
  sigemptyset(&admitted);
  for (int n = 0; n < HANDLED; n++) sigaddset(&admitted, handled[n]);
  pthread_sigmask(SIG_UNBLOCK, &admitted, nullptr);
  lend_stack(worker);
}

/* A handler may switch to another fiber, and so must leave its signal unblocked. */
void wh_emu_take_signals(void) {
  wh_emu_own_image();
  has_interrupted_work = false;
  postponed = 0;
  has_lent_stack = lend_stack(0);
  sigset_t tick;
  sigemptyset(&tick);
  sigaddset(&tick, TICK);
  pthread_sigmask(SIG_UNBLOCK, &tick, &programs_mask);
  for (int n = 0; n < HANDLED; n++) {
    struct sigaction earlier;
    struct sigaction ours = {.sa_sigaction = on_signal,
                             .sa_flags = SA_SIGINFO | SA_NODEFER | (handled[n] == TICK ? SA_RESTART : SA_ONSTACK)};
    sigaction(handled[n], &ours, &earlier);
    if (earlier.sa_sigaction != on_signal) programs_actions[handled[n]] = earlier;
  }
}

int wh_emu_return_signals(void) {
  if (sigismember(&programs_mask, TICK)) pthread_sigmask(SIG_SETMASK, &programs_mask, nullptr);
  for (int n = 0; n < HANDLED; n++) sigaction(handled[n], &programs_actions[handled[n]], nullptr);
  if (has_lent_stack) sigaltstack(&(stack_t){.ss_flags = SS_DISABLE}, nullptr);
  return postponed;
}

void wh_emu_release_timers(bool exist) {
  for (ticker *t = tickers; t < tickers + WH_EMU_SEATS; t++) {
    if (!t->thread) continue;
    if (exist) timer_delete(t->timer);
    t->thread = 0;
  }
  own_thread = 0;
}
