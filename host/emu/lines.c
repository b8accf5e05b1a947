/* Source lines and symbols of this process, from its debug information. */
#include "emu/lines.h"

#include <elfutils/libdwfl.h>
#include <pthread.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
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
  if (!process) return nullptr;
  Dwfl_Module *known = dwfl_addrmodule(process, address);
  if (known) return known;
  dwfl_report_begin(process);
  dwfl_linux_proc_report(process, getpid());
  dwfl_report_end(process, nullptr, nullptr);
  return dwfl_addrmodule(process, address);
}

const char *wh_emu_symbol_at(uintptr_t address) {
  pthread_mutex_lock(&lock);
  Dwfl_Module *module = module_at(address);
  const char *name = module ? dwfl_module_addrname(module, address) : nullptr;
  pthread_mutex_unlock(&lock);
  return name;
}

typedef struct known_line {
  uintptr_t address;
  char *text;
} known_line;

static void *known_lines;

static int by_address(const void *a, const void *b) {
  uintptr_t left = ((const known_line *)a)->address;
  uintptr_t right = ((const known_line *)b)->address;
  return (left > right) - (left < right);
}

/* clang writes no index of addresses, so this asks each unit. The caller holds the lock. */
static void *learn_line(void *argument) {
  known_line *known = calloc(1, sizeof *known);
  if (!known) return nullptr;
  uintptr_t address = known->address = ((const known_line *)argument)->address;
  Dwfl_Module *module = module_at(address);
  Dwarf_Addr bias = 0;
  for (Dwarf_Die *unit = nullptr; module && (unit = dwfl_module_nextcu(module, unit, &bias)) != nullptr;) {
    Dwarf_Line *line = dwarf_haspc(unit, address - bias) > 0 ? dwarf_getsrc_die(unit, address - bias) : nullptr;
    int number = 0;
    if (!line || dwarf_lineno(line, &number) != 0) continue;
    if (asprintf(&known->text, "%s:%d", dwarf_linesrc(line, nullptr, nullptr), number) < 0) known->text = nullptr;
    break;
  }
  return tsearch(known, &known_lines, by_address);
}

/* A return address may belong to the next line. */
static uintptr_t call_before(uintptr_t return_address) {
#if defined(__x86_64__)
  return return_address - 1; /* calls differ in length, and any of their bytes will do */
#elif defined(__aarch64__)
  return return_address - 4;
#else
#error "the emulator does not know how long this processor's calls are"
#endif
}

/* It learns on a thread, since libdw can need more stack than a fiber has, and a kernel's malloc is the device's. */
const char *wh_line_at(uintptr_t return_address) {
  known_line wanted = {call_before(return_address), nullptr};
  pthread_t thread;
  pthread_mutex_lock(&lock);
  void *node = tfind(&wanted, &known_lines, by_address);
  if (!node && pthread_create(&thread, nullptr, learn_line, &wanted) == 0) pthread_join(thread, &node);
  const char *text = node ? (*(known_line **)node)->text : nullptr;
  pthread_mutex_unlock(&lock);
  return text ? text : "";
}
