/* The C library's allocation calls, which OpenMP's devices get from us. */
#ifndef WH_ABI_OPENMP_H
#define WH_ABI_OPENMP_H

#include <stddef.h>

void *malloc(size_t size);
void free(void *block);
void *calloc(size_t count, size_t size);
void *realloc(void *block, size_t size);
void *aligned_alloc(size_t alignment, size_t size);

#endif
