/* How <warpheap/warpheap.h> gives each call a static record, so that a profile knows the sites that never ran. Nothing
 * here is for programs to use.
 *
 * WH_SITE_(is_free, label) leaves the record where the host can find it, and yields the site's mark: one byte of device
 * memory. `label` is the argument's source text, since its value may be known only at run time. */
#ifndef WARPHEAP_SITES_H
#define WARPHEAP_SITES_H

#include <stddef.h>
#include <stdint.h>

#define WH_QUOTE_(...) #__VA_ARGS__
#define WH_EXPAND_AND_QUOTE_(...) WH_QUOTE_(__VA_ARGS__)
#define WH_HERE_ __FILE__ ":" WH_EXPAND_AND_QUOTE_(__LINE__)

#if defined(__HIP__) ? defined(__HIP_DEVICE_COMPILE__) : defined(__NVPTX__) || defined(__AMDGPU__)
#define WH_DEVICE_PASS_
#endif

/* ---- Marks ---- */

#ifdef __cplusplus
extern "C" {
#endif
WH_DEVICE void wh_reach_(const char *label, const char *place, int is_free);

/* The heap as the host has published it begins with a bit for each kind of mark that a profile wants. */
#if defined(__CUDACC__) || defined(__HIP__)
extern __attribute__((constant)) struct wh_heap wh_the_heap;
#define WH_MARKS_WANTED_ (*(const unsigned char *)&wh_the_heap)
#elif defined(WH_DEVICE_PASS_)
extern __attribute__((address_space(4))) struct wh_heap wh_the_heap;
#define WH_MARKS_WANTED_ (*(const __attribute__((address_space(4))) unsigned char *)&wh_the_heap)
#endif
#ifdef __cplusplus
}
#endif

/* The mark is set first, so that nothing can keep a site on the slow path. */
/* NOLINTNEXTLINE(readability-non-const-parameter): the builtin writes through `mark` */
static inline WH_DEVICE void wh_test_mark_(unsigned char *mark, const char *label, const char *place, int is_free) {
#ifdef WH_MARKS_WANTED_
  if (__builtin_expect(!(WH_MARKS_WANTED_ >> is_free & 1) || *mark, 1)) return;
  *mark = 1;
#else
  if (__builtin_expect(__atomic_load_n(mark, __ATOMIC_RELAXED), 1)) return;
  __atomic_store_n(mark, 1, __ATOMIC_RELAXED);
#endif
  wh_reach_(label, place, is_free);
}

/* ---- Records ---- */

/* C puts these in the linker section `wh_sites`. */
typedef struct wh_site_record_ {
  const char *label, *place, *function;
  unsigned char is_free;
} wh_site_record_;

/* C++ spells a record as template arguments: 'f' or 'a', then the label, the place and the function, each with a NUL.
 * gcc ignores a section in templates, and nvcc everywhere. */
enum { WH_SITE_WORDS_ = 24, WH_SITE_LABEL_ = 120, WH_SITE_PLACE_ = 255 };

#ifndef __cplusplus

#ifdef WH_DEVICE_PASS_
#define WH_SITE_RECORD_(is_free, label)
#else
#if __has_attribute(retain)
#define WH_RETAINED_ used, retain
#else
#define WH_RETAINED_ used
#endif
/* Without the alignment, a compiler may leave gaps between records. */
#define WH_SITE_RECORD_(is_free, label)                                                                             \
  static __attribute__((WH_RETAINED_, section("wh_sites"), aligned(sizeof(void *)))) wh_site_record_ wh_record_ = { \
      label, WH_HERE_, __func__, is_free};
#endif

#define WH_SITE_(is_free, label)    \
  __extension__({                   \
    WH_SITE_RECORD_(is_free, label) \
    static unsigned char wh_mark_;  \
    &wh_mark_;                      \
  })

#elif __cplusplus < 201402L

#define WH_SITE_(is_free, label) ((unsigned char *)NULL)

#else

extern "C" __attribute__((visibility("default"))) int wh_add_spelled_site_(const __uint128_t *words);

extern "C++" {

#if defined(__CUDACC__) || defined(__HIP__)
#define WH_CONSTEXPR_ __attribute__((host, device)) constexpr
#else
#define WH_CONSTEXPR_ constexpr
#endif

WH_CONSTEXPR_ size_t wh_lesser_(size_t a, size_t b) { return a < b ? a : b; }

/* A long label keeps its start, and a long place its end. */
template <size_t kLabel, size_t kPlace>
WH_CONSTEXPR_ __uint128_t wh_spell_(size_t word, const char (&label)[kLabel], const char (&place)[kPlace],
                                    const char *function) {
  size_t label_end = wh_lesser_(kLabel, WH_SITE_LABEL_);
  size_t place_end = label_end + wh_lesser_(kPlace, WH_SITE_PLACE_ + 1);
  size_t end = place_end;
  while (word * 16 + 16 > end && function[end - place_end]) end++;
  __uint128_t letters = 0;
  for (size_t at = word * 16; at < wh_lesser_(end, word * 16 + 16); at++) {
    char letter = at >= place_end      ? function[at - place_end]
                  : at >= label_end    ? place[kPlace - (place_end - at)]
                  : at + 1 < label_end ? label[at]
                                       : '\0';
    letters |= static_cast<__uint128_t>(static_cast<unsigned char>(letter)) << at % 16 * 8;
  }
  return letters;
}

#ifdef __NVCC__
/* The host compiler never sees device code, but it registers each such variable by its mangled name. */
template <__uint128_t... kWords>
__attribute__((device)) unsigned char wh_site_mark_;
#define WH_MARK_OF_(...) (&wh_site_mark_<__VA_ARGS__>)
#define WH_FUNCTION_NAME_ __func__
#else
template <__uint128_t... kWords>
struct wh_site_ {
#ifndef WH_DEVICE_PASS_
  static int add() {
    const __uint128_t words[] = {kWords...};
    return wh_add_spelled_site_(words);
  }
  static const int is_added;
#endif
  static WH_DEVICE unsigned char *mark() {
#ifndef WH_DEVICE_PASS_
    (void)&is_added;
#endif
    static unsigned char byte;
    return &byte;
  }
};
#ifndef WH_DEVICE_PASS_
template <__uint128_t... kWords>
const int wh_site_<kWords...>::is_added = add();
#endif
#define WH_MARK_OF_(...) (wh_site_<__VA_ARGS__>::mark())
#define WH_FUNCTION_NAME_ __builtin_FUNCTION()
#endif
}

#define WH_WORD_(n, label) wh_spell_(n, label, WH_HERE_, WH_FUNCTION_NAME_)
#define WH_4_WORDS_(n, label) \
  WH_WORD_(n, label), WH_WORD_((n) + 1, label), WH_WORD_((n) + 2, label), WH_WORD_((n) + 3, label)
#define WH_12_WORDS_(n, label) WH_4_WORDS_(n, label), WH_4_WORDS_((n) + 4, label), WH_4_WORDS_((n) + 8, label)
#define WH_KIND_0_ "a"
#define WH_KIND_1_ "f"
#define WH_SITE_(is_free, label) \
  WH_MARK_OF_(WH_12_WORDS_(0, WH_KIND_##is_free##_ label), WH_12_WORDS_(12, WH_KIND_##is_free##_ label))

#endif
#endif
