/* new and delete by their mangled names. As on a GPU, a failed new returns
 * NULL and does not throw. */
#include "abi/emu_wrap.h"

WH_WRAP_ALLOCATE(_Znwm, (size_t size), (size), WH_EMU_MALLOC(size, "new"))
WH_WRAP_ALLOCATE(_Znam, (size_t size), (size), WH_EMU_MALLOC(size, "new[]"))
WH_WRAP_ALLOCATE(_ZnwmRKSt9nothrow_t, (size_t size, void *tag), (size, tag), WH_EMU_MALLOC(size, "new"))
WH_WRAP_ALLOCATE(_ZnamRKSt9nothrow_t, (size_t size, void *tag), (size, tag), WH_EMU_MALLOC(size, "new[]"))
WH_WRAP_ALLOCATE(_ZnwmSt11align_val_t, (size_t size, size_t align), (size, align),
                 wh_aligned_alloc_at_(align, size, "new", WH_CALLER))
WH_WRAP_ALLOCATE(_ZnamSt11align_val_t, (size_t size, size_t align), (size, align),
                 wh_aligned_alloc_at_(align, size, "new", WH_CALLER))
WH_WRAP_FREE(_ZdlPv, (void *p), (p), "delete")
WH_WRAP_FREE(_ZdaPv, (void *p), (p), "delete[]")
WH_WRAP_FREE(_ZdlPvm, (void *p, size_t size), (p, size), "delete")
WH_WRAP_FREE(_ZdaPvm, (void *p, size_t size), (p, size), "delete[]")
WH_WRAP_FREE(_ZdlPvSt11align_val_t, (void *p, size_t align), (p, align), "delete")
WH_WRAP_FREE(_ZdaPvSt11align_val_t, (void *p, size_t align), (p, align), "delete[]")
WH_WRAP_FREE(_ZdlPvmSt11align_val_t, (void *p, size_t size, size_t align), (p, size, align), "delete")
WH_WRAP_FREE(_ZdaPvmSt11align_val_t, (void *p, size_t size, size_t align), (p, size, align), "delete[]")
