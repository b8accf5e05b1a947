/* The warpheap command. */
#include <errno.h>
#include <getopt.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/child.h"
#include "runtime/options.h"
#include "runtime/text.h"

enum { STATUS_CANNOT_CHECK = 2, STATUS_FINDINGS = 23 };

static const char help[] =
    "Usage: warpheap run [OPTIONS] -- PROGRAM [ARGUMENTS...]\n"
    "       warpheap peek [--json FILE] [PID]\n"
    "\n"
    "run   Runs a program that is linked with warpheap, and reports on stderr who leaked or misused\n"
    "      the device heap. Exits with 23 on a finding, 2 if it could not check, else as the program.\n"
    "peek  Reports on a job that is still under `warpheap run`, without stopping it.\n"
    "\n"
    "  --check LEVEL        basic: bad frees and NULLs. leaks: also leaks. full (the default): also\n"
    "                       writes past either end of a block, and after its free\n"
    "  --json FILE          also write the report as JSON. An MPI or Slurm rank adds .RANK to the name\n"
    "  --suppressions FILE  leave out the findings that its rules match\n"
    "  --help, --version\n"
    "\n"
    "Examples:\n"
    "  warpheap run -- ./app input.txt\n"
    "  warpheap run --check leaks --json report.json -- mpirun -n 4 ./app\n"
    "  WARPHEAP_OPTIONS=heap_size=2G:fail_rate=1% warpheap run -- ./app\n";

typedef struct arguments {
  const char *level, *json, *suppressions;
  char **rest;
} arguments;

static _Noreturn void refuse(const char *problem, const char *word) {
  wh_say(*word ? "%s '%s'. See warpheap --help." : "%s%s. See warpheap --help.", problem, word);
  exit(STATUS_CANNOT_CHECK);
}

/* `argv` starts at the word before the options. */
static arguments read_arguments(int argc, char **argv) {
  static const struct option known[] = {{"check", required_argument, NULL, 'c'},
                                        {"json", required_argument, NULL, 'j'},
                                        {"suppressions", required_argument, NULL, 's'},
                                        {"help", no_argument, NULL, 'h'},
                                        {"version", no_argument, NULL, 'v'},
                                        {NULL, 0, NULL, 0}};
  arguments read = {0};
  optind = opterr = 0;
  for (int option; (option = getopt_long(argc, argv, "+:h", known, NULL)) != -1;) {
    if (option == 'h' || option == 'v') exit(fputs(option == 'h' ? help : "warpheap " WH_VERSION "\n", stdout) == EOF);
    if (option == ':') refuse("a value must follow", argv[optind - 1]);
    if (option == '?') refuse("unknown option", optopt ? (char[]){'-', (char)optopt, '\0'} : argv[optind - 1]);
    *(option == 'c' ? &read.level : option == 'j' ? &read.json : &read.suppressions) = optarg;
  }
  read.rest = argv + optind;
  return read;
}

/* The report goes to a temporary name first, so that a bad path is refused before the job, and an old report stays
 * until there is a new one. What is not a plain file, such as /dev/stdout, is written directly. */
typedef struct output {
  FILE *stream;
  char path[PATH_MAX], temporary[PATH_MAX + 32];
} output;

static void open_output(output *out, const char *name) {
  static const char *const rank_variables[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"};
  struct stat facts;
  bool is_special = lstat(name, &facts) == 0 && !S_ISREG(facts.st_mode);
  const char *rank = NULL;
  for (size_t n = 0; !rank && !is_special && n < sizeof rank_variables / sizeof *rank_variables; n++)
    rank = getenv(rank_variables[n]);
  snprintf(out->path, sizeof out->path, rank ? "%s.%lu" : "%s", name, rank ? strtoul(rank, NULL, 10) : 0);
  if (!is_special) snprintf(out->temporary, sizeof out->temporary, "%s.%d.part", out->path, (int)getpid());
  out->stream = fopen(is_special ? name : out->temporary, is_special ? "ae" : "we");
  if (out->stream) return;
  wh_say("cannot write %s: %s", out->path, strerror(errno));
  exit(STATUS_CANNOT_CHECK);
}

/* Without a job, it only removes the temporary file. */
static bool finish_output(output *out, const wh_job *job, const int *status) {
  if (!out->stream) return true;
  bool written = job && wh_write_json(out->stream, job, status);
  written = fclose(out->stream) == 0 && written && (!*out->temporary || rename(out->temporary, out->path) == 0);
  if (!written && job) wh_say("cannot write %s: %s", out->path, strerror(errno));
  if (!written) unlink(out->temporary);
  return written;
}

static void set_level(const char *level, const wh_options *options) {
  if (level && wh_word_index(wh_level_names, WH_FULL + 1, level, strlen(level)) < 0)
    refuse("--check needs basic, leaks or full, not", level);
  if (!level && options->check.given) return;
  const char *earlier = getenv("WARPHEAP_OPTIONS");
  char *text = NULL;
  if (asprintf(&text, "%s:check=%s", earlier ? earlier : "", level ? level : "full") < 0) exit(STATUS_CANNOT_CHECK);
  setenv("WARPHEAP_OPTIONS", text + !earlier, 1);
  free(text);
}

static bool create_job(wh_job *job, const char *suppressions, const wh_options *options) {
  char named[PATH_MAX];
  if (!suppressions && options->suppressions.given) {
    snprintf(named, sizeof named, "%.*s", (int)options->suppressions.value, options->suppressions.text);
    suppressions = named;
  }
  size_t length = 0;
  char *text = suppressions ? wh_read_small_file(suppressions, &length) : NULL;
  wh_suppressions *rules = text ? wh_read_suppressions(text, length, suppressions) : NULL;
  bool created = (!suppressions || rules) && wh_create_job(job, text, length);
  wh_free_suppressions(rules);
  free(text);
  return created && setenv(WH_JOURNAL_VARIABLE, job->folder, 1) == 0;
}

static _Noreturn void run(arguments given) {
  wh_options options = {0};
  wh_job job;
  output json = {0};
  if (!*given.rest) refuse("run needs a program", "");
  if (!wh_read_options(&options)) exit(STATUS_CANNOT_CHECK);
  set_level(given.level, &options);
  if (given.json) open_output(&json, given.json);
  int status = W_EXITCODE(STATUS_CANNOT_CHECK, 0);
  bool created = create_job(&job, given.suppressions, &options);
  if (!created || !wh_run_child(given.rest, &job, &status)) {
    if (created) wh_remove_job(&job);
    finish_output(&json, NULL, NULL);
    wh_end_like(status);
  }

  wh_read_job(&job, false);
  wh_remove_job(&job);
  for (size_t n = 0; n < job.count; n++) wh_print_report(stderr, &job.reports[n], false);
  wh_print_summary(stderr, job.reports, job.count);
  if (!job.processes) {
    wh_say("nothing was checked: %s started no process that is linked with warpheap.", *given.rest);
  } else if (!job.count && !job.unreadable) {
    wh_say("nothing was checked: no kernel ran on a device.");
  }
  bool checked = finish_output(&json, &job, &status) && job.processes && !job.unreadable;
  if (wh_job_has_findings(&job)) status = W_EXITCODE(STATUS_FINDINGS, 0);
  wh_close_job(&job);
  wh_end_like(checked || status ? status : W_EXITCODE(STATUS_CANNOT_CHECK, 0));
}

static int peek(arguments given) {
  char *end = NULL;
  long pid = *given.rest ? strtol(*given.rest, &end, 10) : 0;
  if (given.level || given.suppressions) refuse("peek uses the level and the suppressions of the job", "");
  if (end && (*end || pid <= 0 || given.rest[1]))
    refuse("peek needs one process id, not", given.rest[given.rest[1] != NULL]);
  wh_job job;
  output json = {0};
  if (!wh_find_job(&job, pid)) return STATUS_CANNOT_CHECK;
  if (given.json) open_output(&json, given.json);
  wh_read_job(&job, true);
  for (size_t n = 0; n < job.count; n++) wh_print_report(stdout, &job.reports[n], true);
  wh_print_summary(stdout, job.reports, job.count);
  if (!job.count) wh_say("the job has no heap yet.");
  bool written = finish_output(&json, &job, NULL);
  int status = wh_job_has_findings(&job) ? STATUS_FINDINGS : written ? EXIT_SUCCESS : STATUS_CANNOT_CHECK;
  wh_close_job(&job);
  return status;
}

int main(int argc, char **argv) {
  if (argc > 1 && strcmp(argv[1], "run") == 0) run(read_arguments(argc - 1, argv + 1));
  if (argc > 1 && strcmp(argv[1], "peek") == 0) return peek(read_arguments(argc - 1, argv + 1));
  read_arguments(argc, argv);
  if (argc < 2) refuse("a command is needed: run or peek", "");
  refuse("the commands are run and peek, not", argv[1]);
}
