#include "emu/workers.h"

#include <pthread.h>
#include <semaphore.h>
#include <string.h>

#include "emu/machine.h"
#include "emu/signals.h"
#include "runtime/clock.h"

typedef void task(unsigned worker);

static struct worker {
  pthread_t thread;
  sem_t calls;
  task *task; /* taken when it is begun, since a call may replace one that has not been heard yet */
  bool exists;
} workers[WH_EMU_SEATS];

static pthread_mutex_t creation = PTHREAD_MUTEX_INITIALIZER;

/* Waking a core takes longer than many a launch, so it looks for a while before it sleeps. */
static void await(struct worker *worker, bool is_soon) {
  enum { ALERT_NANOSECONDS = 50000 };
  for (int64_t end = is_soon ? wh_nanoseconds() + ALERT_NANOSECONDS : 0; end && wh_nanoseconds() < end;) {
    if (sem_trywait(&worker->calls) == 0) return;
  }
  while (sem_wait(&worker->calls) != 0) continue;
}

void wh_emu_await_call(void) { await(&workers[0], !wh_emu_the_job.settings.seed); }

static void retire(unsigned worker) { workers[worker].exists = false; }

static void *serve(void *argument) {
  struct worker *self = argument;
  unsigned number = (unsigned)(self - workers);
  wh_emu_admit_signals(number);
  for (task *work = nullptr; work != retire;) {
    await(self, work && !wh_emu_here_.is_seeded);
    work = __atomic_exchange_n(&self->task, nullptr, __ATOMIC_ACQUIRE);
    if (work) work(number);
  }
  return nullptr;
}

/* The thread takes none of the program's signals. */
static bool create(struct worker *worker) {
  sigset_t all;
  sigset_t earlier;
  sigfillset(&all);
  sem_init(&worker->calls, 0, 0);
  pthread_sigmask(SIG_SETMASK, &all, &earlier);
  worker->exists = pthread_create(&worker->thread, nullptr, serve, worker) == 0;
  pthread_sigmask(SIG_SETMASK, &earlier, nullptr);
  return worker->exists;
}

bool wh_emu_call_worker(unsigned worker, task *work) {
  struct worker *called = &workers[worker];
  pthread_mutex_lock(&creation);
  if (!workers[0].exists) workers[0].exists = sem_init(&workers[0].calls, 0, 0) == 0;
  bool exists = called->exists || create(called);
  pthread_mutex_unlock(&creation);
  if (!exists) return false;
  __atomic_store_n(&called->task, work, __ATOMIC_RELEASE);
  sem_post(&called->calls);
  return true;
}

void wh_emu_dismiss_workers(void) {
  for (unsigned n = 1; n < WH_EMU_SEATS; n++) {
    if (!workers[n].exists) continue;
    wh_emu_call_worker(n, retire);
    pthread_join(workers[n].thread, nullptr);
  }
}

void wh_emu_forget_workers(void) {
  memset(workers, 0, sizeof workers);
  pthread_mutex_init(&creation, nullptr);
}
