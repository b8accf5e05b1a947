/* The calls by which a program registers its device images and runs its target regions. */
#include <elf.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/openmp/driver.h"

/* cmake/wrapped.cmake finds the names to wrap by this macro. */
#define WH_WRAP_OPENMP(name, result, parameters) \
  result __real_##name parameters;               \
  result __wrap_##name parameters;               \
  result __wrap_##name parameters

enum { FIRST_ABI_OF_CUDA_13 = 8 };

static bool has_images;
static bool has_cuda_13_image;
static size_t least_shared_bytes; /* that libomptarget gives every region */
static struct sigaction earlier_abort_action;

/* libomptarget aborts when a kernel traps or faults, so a region's call never returns to tell why. */
static void explain_abort(int signal) {
  wh_runtime_report_abort();
  sigaction(signal, &earlier_abort_action, nullptr);
  raise(signal);
}

static void before_first_region(void) {
  const char *least = getenv("LIBOMPTARGET_SHARED_MEMORY_SIZE");
  least_shared_bytes = least ? strtoul(least, nullptr, 10) : 0;
  if (omp_get_num_devices() > 0) {
    struct sigaction action = {.sa_handler = explain_abort};
    sigaction(SIGABRT, &action, &earlier_abort_action);
    return;
  }
  const char *policy = getenv("OMP_TARGET_OFFLOAD");
  if (has_cuda_13_image && !(policy && strcasecmp(policy, "disabled") == 0)) {
    fputs(
        "warpheap: OpenMP has no device. This program was built with CUDA 13, whose code LLVM 19 refuses on any GPU; "
        "build warpheap and the program with clang 19 and CUDA 12 (--cuda-path).\n",
        stderr);
  }
}

/* clang wraps each image in a header; the ELF file follows it. */
static bool read_elf_header(const offload_image *image, Elf64_Ehdr *header) {
  for (const unsigned char *at = image->start; at + sizeof *header <= image->end; at += 8) {
    if (memcmp(at, ELFMAG, SELFMAG) != 0) continue;
    memcpy(header, at, sizeof *header);
    return true;
  }
  return false;
}

/* With one vendor's images, OpenMP numbers its devices as that vendor's runtime does, so the two share heaps. */
WH_WRAP_OPENMP(__tgt_register_lib, void, (offload_library * library)) {
  bool nvidia = false;
  bool amd = false;
  for (int32_t n = 0; n < library->image_count; n++) {
    Elf64_Ehdr header;
    if (!read_elf_header(&library->images[n], &header)) continue;
    nvidia |= header.e_machine == EM_CUDA;
    amd |= header.e_machine == EM_AMDGPU;
    has_cuda_13_image |= header.e_machine == EM_CUDA && header.e_ident[EI_ABIVERSION] >= FIRST_ABI_OF_CUDA_13;
  }
  wh_openmp_library = library;
  has_images = nvidia || amd;
  if (nvidia != amd) wh_this_driver.devices_of = nvidia ? WH_BACK_END_CUDA : WH_BACK_END_HIP;
  __real___tgt_register_lib(library);
}

WH_WRAP_OPENMP(__tgt_unregister_lib, void, (offload_library * library)) {
  for (int device = 0; device < WH_MAX_DEVICES; device++) wh_openmp_end_regions(device);
  wh_runtime_detach(&wh_this_module);
  __real___tgt_unregister_lib(library);
}

/* clang puts this call in a task for a region with `nowait`. */
WH_WRAP_OPENMP(__tgt_target_kernel, int,
               (void *location, int64_t device, int32_t teams, int32_t threads, void *region,
                offload_arguments *arguments)) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, before_first_region);
  wh_openmp_device = (int)device;
  int number = 0;
  bool offloads = has_images && wh_this_driver.current_device(&number);
  uint32_t asked = arguments->dynamic_shared_bytes;
  wh_launch launch = {region, asked > least_shared_bytes ? asked : least_shared_bytes, 0, nullptr};
  if (offloads && wh_runtime_prepare(&wh_this_module, &launch) != WH_OK) exit(EXIT_FAILURE); /* it has said why */
  if (launch.shared_bytes > least_shared_bytes) arguments->dynamic_shared_bytes = (uint32_t)launch.shared_bytes;
  int result = __real___tgt_target_kernel(location, device, teams, threads, region, arguments);
  arguments->dynamic_shared_bytes = asked;
  if (offloads) wh_runtime_report(&wh_this_module);
  wh_openmp_device = OFFLOAD_DEFAULT_DEVICE;
  return result;
}
