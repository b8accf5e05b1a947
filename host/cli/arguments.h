/* The command line. */
#ifndef WH_CLI_ARGUMENTS_H
#define WH_CLI_ARGUMENTS_H

enum { WH_STATUS_TROUBLE = 2, WH_STATUS_FINDINGS = 23 };

/* Options that were not given are NULL. */
typedef struct wh_arguments {
  const char *level, *json_file, *suppressions, *profile, *profile_mode;
  const char *as_json, *top, *output, *format;
  char **rest;
  int rest_number;
} wh_arguments;

/* Ends the process with the problem, and the word that has it, which may be empty. */
[[noreturn]] void wh_refuse(const char *problem, const char *word);

/* The commands return their exit status. */

/* running.c */
int wh_run(const wh_arguments *given);
int wh_peek(const wh_arguments *given);

/* tools.c */
int wh_report_tool(const wh_arguments *given);
int wh_diff_tool(const wh_arguments *given);
int wh_merge_tool(const wh_arguments *given);
int wh_export_tool(const wh_arguments *given);

#endif
