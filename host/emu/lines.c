/* Source lines and symbols of this process, from its debug information. */
#include "emu/lines.h"

#include <elfutils/libdwfl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "port/port.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* libdw's own search for separate debug files can ask a server. */
static int no_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base, const char *file,
                         const char *link, GElf_Word checksum, char **found) {
  (void)module, (void)data, (void)name, (void)base, (void)file, (void)link, (void)checksum, (void)found;
  return -1;
}

static Dwfl_Module *module_at(uintptr_t address) {
  static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf, .find_debuginfo = no_debug_file};
  static Dwfl *process;
  if (!process) process = dwfl_begin(&callbacks);
  if (!process) return NULL;
  Dwfl_Module *known = dwfl_addrmodule(process, address);
  if (known) return known;
  dwfl_report_begin(process);
  dwfl_linux_proc_report(process, getpid());
  dwfl_report_end(process, NULL, NULL);
  return dwfl_addrmodule(process, address);
}

const char *wh_emu_symbol_at(uintptr_t address) {
  pthread_mutex_lock(&lock);
  Dwfl_Module *module = module_at(address);
  const char *name = module ? dwfl_module_addrname(module, address) : NULL;
  pthread_mutex_unlock(&lock);
  return name;
}

typedef struct question {
  uintptr_t address;
  char answer[4096];
} question;

/* clang writes no index of addresses, so this asks each unit. */
static void *find_line(void *argument) {
  question *q = argument;
  pthread_mutex_lock(&lock);
  Dwfl_Module *module = module_at(q->address);
  Dwarf_Addr bias = 0;
  for (Dwarf_Die *unit = NULL; module && (unit = dwfl_module_nextcu(module, unit, &bias)) != NULL;) {
    Dwarf_Line *line = dwarf_haspc(unit, q->address - bias) > 0 ? dwarf_getsrc_die(unit, q->address - bias) : NULL;
    int number = 0;
    if (!line || dwarf_lineno(line, &number) != 0) continue;
    snprintf(q->answer, sizeof q->answer, "%s:%d", dwarf_linesrc(line, NULL, NULL), number);
    break;
  }
  pthread_mutex_unlock(&lock);
  return NULL;
}

/* On a thread, since libdw can need more stack than a fiber has. */
void wh_describe_address(uintptr_t return_address, volatile char *text, size_t size) {
  question q = {.address = return_address - 1}; /* within the call */
  pthread_t thread;
  if (pthread_create(&thread, NULL, find_line, &q) != 0) return;
  pthread_join(thread, NULL);
  size_t length = strlen(q.answer);
  for (const char *at = q.answer + (length < size ? 0 : length - size + 1); *at; at++) *text++ = *at;
}
