/* The parts of LLVM 19's offloading ABI that we use, which has no public header. */
#ifndef WH_RUNTIME_OPENMP_LIBOMPTARGET_H
#define WH_RUNTIME_OPENMP_LIBOMPTARGET_H

#include <stddef.h>
#include <stdint.h>

typedef struct offload_entry {
  void *address;
  const char *name;
  size_t size;
  int32_t flags, data;
} offload_entry;

typedef struct offload_image {
  const unsigned char *start, *end;
  offload_entry *first_entry, *entries_end;
} offload_image;

typedef struct offload_library {
  int32_t image_count;
  offload_image *images;
  offload_entry *first_entry, *entries_end;
} offload_library;

typedef struct offload_arguments {
  uint32_t version, count;
  void *arrays[6];
  uint64_t trips, flags;
  uint32_t teams[3], threads[3];
  uint32_t dynamic_shared_bytes;
} offload_arguments;

enum { OFFLOAD_DEFAULT_DEVICE = -1, OFFLOAD_MAP_TO = 1 };

void __tgt_target_data_update_mapper(void *location, int64_t device, int32_t count, void **bases, void **pointers,
                                     int64_t *sizes, int64_t *types, void **names, void **mappers);

int omp_get_num_devices(void);
int omp_get_default_device(void);
int omp_get_initial_device(void);
void *omp_target_alloc(size_t size, int device);
void omp_target_free(void *memory, int device);
void *omp_target_memset(void *memory, int value, size_t size, int device);
int omp_target_memcpy(void *to, const void *from, size_t size, size_t to_offset, size_t from_offset, int to_device,
                      int from_device);
void *llvm_omp_target_alloc_host(size_t size, int device);

#endif
