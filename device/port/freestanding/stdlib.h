/* <omp.h> includes this for size_t, and a GPU has no C library. */
#include <stddef.h>
