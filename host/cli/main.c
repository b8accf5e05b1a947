/* The warpheap command: its help, and reading its arguments. warpheap.1 and the completions name the same options. */
#include <getopt.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cli/arguments.h"
#include "runtime/text.h"

static const struct known_option {
  const char *name, *value;
  size_t offset;
  const char *help;
} options[] = {
#define OPTION(letter, name, value, field, help) [(letter) - 'a'] = {name, value, offsetof(wh_arguments, field), help}
#define MORE "\n                       "
    OPTION('c', "check", "LEVEL", level,
           "basic: bad frees and NULLs. leaks: also leaks. full (the default): also" MORE
           "writes past either end of a block, and after its free"),
    OPTION('j', "json", "FILE", json_file,
           "also write the report as JSON. An MPI or Slurm rank adds .RANK to the name"),
    OPTION('s', "suppressions", "FILE", suppressions, "leave out the findings that its rules match"),
    OPTION('p', "profile", "FILE", profile,
           "write a heap profile of all processes. With %p (process) or %r (rank) in" MORE
           "the name, each gets its own. %h is the host"),
    OPTION('m', "profile-mode", "MODE", profile_mode, "counts (the default), coverage or off"),
    OPTION('a', "json", nullptr, as_json, "print JSON, with every site"),
    OPTION('t', "top", "N", top, "rows in each table; 0 for all. The default is 20"),
    OPTION('o', "output", "FILE", output, "or -o FILE. It is replaced only when the new one is whole"),
    OPTION('f', "format", "FORMAT", format,
           "html, pprof, lcov or perfetto. By default from the output's name: .html," MORE ".pb.gz, .info or .json"),
};

static const struct command {
  const char *name, *usage, *letters, *summary, *examples;
  int (*perform)(const wh_arguments *given);
} commands[] = {
    {"run", "[OPTIONS] -- PROGRAM [ARGUMENTS...]", "cjspm",
     "Runs a program that is linked with warpheap, and reports on stderr who leaked or misused the\n"
     "device heap. Exits with 23 on a finding, 2 if it could not check, else as the program.",
     "  warpheap run -- ./app input.txt\n"
     "  warpheap run --check basic --profile app.whprof -- mpirun -n 4 ./app\n"
     "  WARPHEAP_OPTIONS=heap_size=2G:fail_rate=1% warpheap run --json report.json -- ./app\n",
     wh_run},
    {"peek", "[OPTIONS] [PID]", "jp", "Reports on a job that is still under `warpheap run`, without stopping it.",
     "  warpheap peek --profile now.whprof\n", wh_peek},
    {"report", "[OPTIONS] PROFILE...", "at",
     "Shows what filled the heap, the size that it needs, and the sites that were never reached.",
     "  warpheap report app.whprof\n", wh_report_tool},
    {"diff", "[OPTIONS] OLD NEW", "at", "Shows how each site has grown from one profile to another.",
     "  warpheap diff before.whprof after.whprof\n", wh_diff_tool},
    {"merge", "-o FILE PROFILE...", "o", "Joins profiles of ranks, runs or builds, in any order.",
     "  warpheap merge -o all.whprof rank*.whprof\n", wh_merge_tool},
    {"export", "[OPTIONS] PROFILE...", "of", "Converts profiles for a browser, pprof, genhtml or Perfetto.",
     "  warpheap export -o heap.html app.whprof\n"
     "  warpheap export --format lcov tests.whprof > sites.info\n",
     wh_export_tool},
};
enum { COMMAND_NUMBER = sizeof commands / sizeof *commands };

void wh_refuse(const char *problem, const char *word) {
  wh_say(*word ? "%s '%s'. See warpheap --help." : "%s%s. See warpheap --help.", problem, word);
  exit(WH_STATUS_TROUBLE);
}

static void print_help(const struct command *command) {
  printf("Usage: warpheap %s %s\n%s\n\n", command->name, command->usage, command->summary);
  for (const char *letter = command->letters; *letter; letter++) {
    const struct known_option *option = &options[*letter - 'a'];
    printf("  --%s %-*s%s\n", option->name, 18 - (int)strlen(option->name), option->value ? option->value : "",
           option->help);
  }
  printf("\nFor example:\n%s", command->examples);
}

/* `command` is NULL for all of them. */
[[noreturn]] static void inform(const struct command *command, bool of_version) {
  if (of_version) puts("warpheap " WH_VERSION);
  for (size_t n = 0; !of_version && n < COMMAND_NUMBER; n++) {
    if (!command || command == &commands[n]) print_help(&commands[n]);
    if (!command) putchar('\n');
  }
  if (!of_version && !command) puts("Usage: warpheap [COMMAND] --help, or warpheap --version");
  exit(fflush(stdout) == 0 ? EXIT_SUCCESS : WH_STATUS_TROUBLE);
}

/* `argv` starts at the word before the options. */
static wh_arguments read_arguments(const struct command *command, int argc, char **argv) {
  struct option known[8] = {{"help", no_argument, nullptr, 'h'}, {"version", no_argument, nullptr, 'v'}};
  const char *letters = command ? command->letters : "";
  for (size_t n = 0; letters[n]; n++) {
    const struct known_option *option = &options[letters[n] - 'a'];
    known[2 + n] = (struct option){option->name, option->value ? required_argument : no_argument, nullptr, letters[n]};
  }
  /* What follows a program's name is the program's. */
  const char *short_options = !command || command->perform == wh_run ? "+:h" : strchr(letters, 'o') ? ":ho:" : ":h";
  wh_arguments read = {};
  opterr = 0;
  for (int letter; (letter = getopt_long(argc, argv, short_options, known, nullptr)) != -1;) {
    bool is_short = optopt && strncmp(argv[optind - 1], "--", 2) != 0;
    if (letter == 'h' || letter == 'v') inform(command, letter == 'v');
    if (letter == ':') wh_refuse("a value must follow", argv[optind - 1]);
    if (letter == '?') wh_refuse("unknown option", is_short ? (char[]){'-', (char)optopt, '\0'} : argv[optind - 1]);
    *(const char **)((char *)&read + options[letter - 'a'].offset) = optarg ? optarg : "";
  }
  read.rest = argv + optind;
  read.rest_number = argc - optind;
  return read;
}

int main(int argc, char **argv) {
  for (const struct command *command = commands; argc > 1 && command < commands + COMMAND_NUMBER; command++) {
    if (strcmp(argv[1], command->name) != 0) continue;
    wh_arguments given = read_arguments(command, argc - 1, argv + 1);
    return command->perform(&given);
  }
  read_arguments(nullptr, argc, argv);
  if (argc < 2) wh_refuse("a command is needed: run, peek, report, diff, merge or export", "");
  wh_refuse("the commands are run, peek, report, diff, merge and export, not", argv[1]);
}
