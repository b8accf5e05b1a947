/* OpenMP 5.2's memory management routines, and what clang compiles `allocate` to. Every memory space is the heap:
 * it is reachable by all the threads that any predefined allocator promises. */
#include <omp.h>
#include <warpheap/warpheap.h>

#include "safe/safe.h"

/* An allocator with traits needs no memory: its handle is this bit, its alignment, and whether it aborts. */
constexpr uintptr_t CUSTOM = (uintptr_t)1 << 62;
constexpr uintptr_t ABORTS = (uintptr_t)1 << 61;

omp_allocator_handle_t omp_init_allocator(omp_memspace_handle_t, int ntraits, omp_alloctrait_t traits[]) {
  uintptr_t alignment = 1;
  uintptr_t flags = CUSTOM;
  for (int n = 0; n < ntraits; n++) {
    uintptr_t value = traits[n].value;
    if (value == (uintptr_t)omp_atv_default) continue;
    if (traits[n].key == omp_atk_alignment) alignment = value;
    if (traits[n].key == omp_atk_fallback && value == omp_atv_abort_fb) flags |= ABORTS;
    if (traits[n].key == omp_atk_pool_size) return omp_null_allocator; /* the answer for a trait that cannot be met */
  }
  bool valid = alignment && alignment < ABORTS && !(alignment & (alignment - 1));
  /* NOLINTNEXTLINE(clang-analyzer-optin.core.EnumCastOutOfRange): a handle is as wide as a pointer */
  return valid ? (omp_allocator_handle_t)(flags | alignment) : omp_null_allocator;
}

void omp_destroy_allocator(omp_allocator_handle_t allocator) { (void)allocator; }

WH_INLINE size_t alignment_with(size_t alignment, omp_allocator_handle_t allocator) {
  size_t trait = allocator & CUSTOM ? allocator % ABORTS : 1;
  return trait > alignment && alignment && !(alignment & (alignment - 1)) ? trait : alignment;
}

WH_INLINE void *must_have(void *block, size_t size) {
  if (!block) {
    wh_record_fault(WH_FAULT_NO_FALLBACK, size, wh_called(nullptr, nullptr));
    wh_trap();
  }
  return block;
}

WH_INLINE void *with_fallback(void *block, size_t size, omp_allocator_handle_t allocator) {
  return allocator & CUSTOM && allocator & ABORTS ? must_have(block, size) : block;
}

/* Defines a routine, and a twin that is also told its caller, to which the compiler plug-in sends calls. */
#define UNPACK(...) __VA_ARGS__
#define ROUTINE(name, parameters, arguments)                                              \
  void *wh_##name##_at_(UNPACK parameters, const char *label, const char *place);         \
  void *name parameters { return wh_##name##_at_(UNPACK arguments, nullptr, #name "@"); } \
  void *wh_##name##_at_(UNPACK parameters, const char *label, const char *place)

ROUTINE(omp_aligned_alloc, (size_t align, size_t size, omp_allocator_handle_t a), (align, size, a)) {
  if (!size) return nullptr;
  return with_fallback(wh_safe_malloc_aligned(size, alignment_with(align, a), wh_called(label, place)), size, a);
}

ROUTINE(omp_alloc, (size_t size, omp_allocator_handle_t a), (size, a)) {
  return wh_omp_aligned_alloc_at_(1, size, a, label, place);
}

ROUTINE(omp_aligned_calloc, (size_t align, size_t nmemb, size_t size, omp_allocator_handle_t a),
        (align, nmemb, size, a)) {
  if (!nmemb || !size) return nullptr;
  return with_fallback(wh_allocate_zeros(nmemb, size, alignment_with(align, a), wh_called(label, place)), size, a);
}

ROUTINE(omp_calloc, (size_t nmemb, size_t size, omp_allocator_handle_t a), (nmemb, size, a)) {
  return wh_omp_aligned_calloc_at_(1, nmemb, size, a, label, place);
}

void omp_free(void *ptr, omp_allocator_handle_t) { wh_free_at_(ptr, nullptr, "omp_free@"); }

ROUTINE(omp_realloc, (void *ptr, size_t size, omp_allocator_handle_t allocator, omp_allocator_handle_t free_allocator),
        (ptr, size, allocator, free_allocator)) {
  if (!size) return wh_free_at_(ptr, label, place);
  if (allocator == omp_null_allocator) allocator = free_allocator;
  /* With neither named, the block's own allocator applies. It is not recorded, but its alignment shows. */
  size_t alignment = allocator == omp_null_allocator && ptr
                         ? wh_lesser(1U << wh_lowest_bit((uint32_t)(uintptr_t)ptr | WH_PAGE), WH_PAGE / 4)
                         : 1;
  return with_fallback(wh_reallocate(ptr, size, alignment_with(alignment, allocator), wh_called(label, place)), size,
                       allocator);
}

void *__kmpc_aligned_alloc(int thread, size_t alignment, size_t size, omp_allocator_handle_t allocator);
void *__kmpc_alloc(int thread, size_t size, omp_allocator_handle_t allocator);
void __kmpc_free(int thread, void *block, omp_allocator_handle_t allocator);
omp_allocator_handle_t __kmpc_init_allocator(int thread, omp_memspace_handle_t space, int count,
                                             omp_alloctrait_t *traits);
void __kmpc_destroy_allocator(int thread, omp_allocator_handle_t allocator);

/* These hold a variable, so nothing checks them for NULL. */
void *__kmpc_aligned_alloc(int, size_t alignment, size_t size, omp_allocator_handle_t allocator) {
  return must_have(
      wh_safe_malloc_aligned(size, alignment_with(alignment, allocator), wh_called(nullptr, WH_PLACE_("omp allocate"))),
      size);
}

void *__kmpc_alloc(int thread, size_t size, omp_allocator_handle_t allocator) {
  return __kmpc_aligned_alloc(thread, 1, size, allocator);
}

void __kmpc_free(int thread, void *block, omp_allocator_handle_t allocator) {
  (void)thread, (void)allocator;
  SafeFree(block, "omp allocate");
}

omp_allocator_handle_t __kmpc_init_allocator(int, omp_memspace_handle_t space, int count, omp_alloctrait_t *traits) {
  return omp_init_allocator(space, count, traits);
}

void __kmpc_destroy_allocator(int thread, omp_allocator_handle_t allocator) { (void)thread, (void)allocator; }
