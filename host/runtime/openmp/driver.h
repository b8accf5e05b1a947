#ifndef WH_RUNTIME_OPENMP_DRIVER_H
#define WH_RUNTIME_OPENMP_DRIVER_H

#include "runtime/module/module.h"
#include "runtime/openmp/libomptarget.h"

/* The device that this thread's driver calls act on. OpenMP names one per region, not per thread. */
extern thread_local int wh_openmp_device;

/* This module's images and regions. */
extern const offload_library *wh_openmp_library;

/* Tells this module's device code that the kernels from now on are not target regions. */
void wh_openmp_end_regions(int device);

#endif
