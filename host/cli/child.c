#include "cli/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/text.h"

/* Those that stop and continue a job act on this process too, so that a shell sees the job stop. */
static sigset_t relayed_signals(void) {
  static const int others[] = {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT};
  sigset_t set;
  sigfillset(&set);
  for (size_t n = 0; n < sizeof others / sizeof *others; n++) sigdelset(&set, others[n]);
  return set;
}

/* Returns the child, or -1 with errno set. The signal mask and SIGCHLD's action go back to what the caller gave. */
static pid_t start(char *const *command, const sigset_t *mask, const struct sigaction *on_child) {
  int failure[2];
  if (pipe2(failure, O_CLOEXEC) != 0) return -1;
  pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* the one signal that cannot be passed on */
    sigaction(SIGCHLD, on_child, nullptr);
    sigprocmask(SIG_SETMASK, mask, nullptr);
    execvp(command[0], command);
    int error = errno;
    _exit(write(failure[1], &error, sizeof error) > 0);
  }
  int error = errno;
  close(failure[1]);
  if (child > 0 && read(failure[0], &error, sizeof error) > 0) {
    waitpid(child, nullptr, 0);
    child = -1;
  }
  close(failure[0]);
  errno = error;
  return child;
}

bool wh_run_child(char *const *command, const wh_job *job, int *status) {
  sigset_t relayed = relayed_signals();
  sigset_t mask;
  struct sigaction on_child;
  sigprocmask(SIG_BLOCK, &relayed, &mask);
  sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &on_child);
  pid_t child = start(command, &mask, &on_child);
  if (child < 0) {
    *status = W_EXITCODE(errno == ENOENT ? 127 : 126, 0);
    wh_say("cannot run %s: %s", command[0], strerror(errno));
    return false;
  }
  while (waitpid(child, status, WNOHANG) != child) {
    siginfo_t info;
    int number = sigwaitinfo(&relayed, &info);
    /* What the terminal sends reaches the program by itself. */
    if (number > 0 && number != SIGCHLD && info.si_code != SI_KERNEL) kill(child, number);
  }
  const struct timespec pause = {.tv_nsec = 20000000};
  while (wh_job_is_running(job)) {
    int number = sigtimedwait(&relayed, nullptr, &pause);
    if (number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT) break;
  }
  return true;
}

void wh_end_like(int status) {
  if (!WIFSIGNALED(status)) exit(WEXITSTATUS(status));
  int number = WTERMSIG(status);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, number);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}); /* the program's own core must stay */
  signal(number, SIG_DFL);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  raise(number);
  exit(128 + number);
}
