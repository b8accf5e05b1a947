/* nvcc's host code registers every device variable by name, and a site's mark is named after its record. */
#include "runtime/runtime.h"

#define PARAMETERS                                                                                               \
  (void **binary, char *on_host, char *on_device, const char *name, int is_extern, size_t size, int is_constant, \
   int is_global)

void __real___cudaRegisterVar PARAMETERS;
void __wrap___cudaRegisterVar PARAMETERS;
void __wrap___cudaRegisterVar PARAMETERS {
  wh_add_mangled_site(name);
  __real___cudaRegisterVar(binary, on_host, on_device, name, is_extern, size, is_constant, is_global);
}
