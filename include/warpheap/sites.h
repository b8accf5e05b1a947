/* How <warpheap/warpheap.h> gives each call a static record, so that a profile knows the sites that never ran. Nothing
 * here is for programs to use.
 *
 * WH_SITE_(kind, label) leaves the record where the host can find it. It also tests and sets the site's mark, one byte
 * of device memory, and yields whether that was clear. So a site leaves the slow path whatever happens on it. `label`
 * is the argument's source text, since its value may be known only at run time. */
#ifndef WARPHEAP_SITES_H
#define WARPHEAP_SITES_H

#include <stddef.h>
#include <stdint.h>

#define WH_QUOTE_(...) #__VA_ARGS__
#define WH_EXPAND_AND_QUOTE_(...) WH_QUOTE_(__VA_ARGS__)
#define WH_HERE_ __FILE__ ":" WH_EXPAND_AND_QUOTE_(__LINE__)

#if defined(__HIP_DEVICE_COMPILE__) || defined(__CUDA_ARCH__) || \
    (!defined(__CUDA__) && !defined(__HIP__) && (defined(__NVPTX__) || defined(__AMDGPU__)))
#define WH_DEVICE_PASS_
#endif

/* The kinds of site. Calls that are neither SafeMalloc nor SafeFree find their own, and need no mark. */
enum { WH_UNMARKED_SITE_, WH_MALLOC_SITE_, WH_FREE_SITE_ };

/* ---- Marks ----
 *
 * On a GPU, every warp loading one byte would slow a program that keeps no profile. So the published heap, in constant
 * memory, begins with the kinds that are wanted. */
#ifdef __cplusplus
extern "C" {
#endif
#ifdef __NVCC__
extern __attribute__((constant)) struct wh_heap wh_the_heap;
#define WH_MARKS_WANTED_ (*(const unsigned char *)&wh_the_heap)
#elif defined(WH_DEVICE_PASS_) && (defined(__HIP__) || defined(__CUDA__))
extern __attribute__((constant)) unsigned char wh_marks_wanted_ __asm__("wh_the_heap");
#define WH_MARKS_WANTED_ wh_marks_wanted_
#elif defined(WH_DEVICE_PASS_)
/* From our copy of OpenMP's device runtime. clang moves a variable to the heap if its address is taken, even a static
 * one, so neither this nor a mark may be a pointer. */
__attribute__((const, nothrow)) int wh_marks_wanted_(void);
#define WH_MARKS_WANTED_ wh_marks_wanted_()
#endif
#ifdef __cplusplus
}
#endif

#ifdef WH_MARKS_WANTED_
#define WH_TEST_MARK_(kind, mark) (__builtin_expect(WH_MARKS_WANTED_ & (kind) && !(mark), 0) ? ((mark) = 1) : 0)
#else
#define WH_TEST_MARK_(kind, mark)                                                \
  (__builtin_expect((kind) && !__atomic_load_n(&(mark), __ATOMIC_RELAXED), 0) && \
   !__atomic_exchange_n(&(mark), 1, __ATOMIC_RELAXED))
#endif

/* ---- Records ---- */

/* C puts these in the linker section `wh_sites`. */
typedef struct wh_site_record_ {
  const char *label, *place, *function;
  unsigned char kind;
} wh_site_record_;

/* C++ spells a record as template arguments: the kind, and then the label, the place and the function, each with a NUL.
 * gcc ignores a section in templates, and nvcc everywhere. */
enum { WH_SITE_WORDS_ = 48, WH_SITE_LABEL_ = 116, WH_SITE_PLACE_ = 256 };

#ifndef __cplusplus

#ifdef WH_DEVICE_PASS_
#define WH_SITE_RECORD_(kind, label)
#else
#if __has_attribute(retain)
#define WH_RETAINED_ used, retain
#else
#define WH_RETAINED_ used
#endif
/* Without the alignment, a compiler may leave gaps between records. */
#define WH_SITE_RECORD_(kind, label)                                                                                \
  static __attribute__((WH_RETAINED_, section("wh_sites"), aligned(sizeof(void *)))) wh_site_record_ wh_record_ = { \
      label, WH_HERE_, __func__, kind};
#endif

#define WH_SITE_(kind, label)      \
  __extension__({                  \
    WH_SITE_RECORD_(kind, label)   \
    static unsigned char wh_mark_; \
    WH_TEST_MARK_(kind, wh_mark_); \
  })

#elif __cplusplus < 201402L

/* No records, and no marks: each call finds its site. */
#define WH_SITE_(kind, label) ((kind) == WH_MALLOC_SITE_)

#else

extern "C" __attribute__((visibility("default"))) int wh_add_spelled_site_(int kind, const uint64_t *words);

extern "C++" {

#if defined(__CUDACC__) || defined(__HIP__)
#define WH_CONSTEXPR_ __attribute__((host, device)) constexpr
#else
#define WH_CONSTEXPR_ constexpr
#endif

/* Eight bytes of the text. A long label keeps its start, and a long place its end. */
template <size_t kLabel, size_t kPlace>
WH_CONSTEXPR_ uint64_t wh_spell_(size_t word, const char (&label)[kLabel], const char (&place)[kPlace],
                                 const char *function) {
  size_t label_end = kLabel < WH_SITE_LABEL_ ? kLabel : size_t{WH_SITE_LABEL_};
  size_t place_end = label_end + (kPlace < WH_SITE_PLACE_ ? kPlace : size_t{WH_SITE_PLACE_});
  size_t end = place_end;
  while (function[end - place_end]) end++;
  uint64_t letters = 0;
  for (size_t at = word * 8; at < end && at < word * 8 + 8; at++) {
    char letter = at >= place_end      ? function[at - place_end]
                  : at >= label_end    ? place[kPlace - (place_end - at)]
                  : at + 1 < label_end ? label[at]
                                       : '\0';
    letters |= static_cast<uint64_t>(static_cast<unsigned char>(letter)) << at % 8 * 8;
  }
  return letters;
}

#ifdef __NVCC__
/* The host compiler never sees device code, but it registers each such variable by its mangled name. */
template <int kKind, uint64_t... kWords>
__attribute__((device)) unsigned char wh_site_mark_;

template <int kKind, uint64_t... kWords>
inline WH_DEVICE int wh_test_site_() {
  unsigned char &mark = wh_site_mark_<kKind, kWords...>;
  return WH_TEST_MARK_(kKind, mark);
}
#define WH_FUNCTION_NAME_ __func__
#else
#ifndef WH_DEVICE_PASS_
template <int kKind, uint64_t... kWords>
struct wh_site_ {
  static int add() {
    const uint64_t words[] = {kWords...};
    return wh_add_spelled_site_(kKind, words);
  }
  static const int is_added;
};
template <int kKind, uint64_t... kWords>
const int wh_site_<kKind, kWords...>::is_added = add();
#endif

template <int kKind, uint64_t... kWords>
inline WH_DEVICE int wh_test_site_() {
#ifndef WH_DEVICE_PASS_
  (void)&wh_site_<kKind, kWords...>::is_added;
#endif
  static unsigned char mark;
  return WH_TEST_MARK_(kKind, mark);
}
#define WH_FUNCTION_NAME_ __builtin_FUNCTION()
#endif
}

#define WH_WORD_(n, label) wh_spell_(n, label, WH_HERE_, WH_FUNCTION_NAME_)
/* Eight words, numbered in octal. */
#define WH_WORDS_(n, label)                                                                                          \
  WH_WORD_(n##0, label), WH_WORD_(n##1, label), WH_WORD_(n##2, label), WH_WORD_(n##3, label), WH_WORD_(n##4, label), \
      WH_WORD_(n##5, label), WH_WORD_(n##6, label), WH_WORD_(n##7, label)
#define WH_SITE_(kind, label)                                                                                 \
  wh_test_site_<kind, WH_WORDS_(00, label), WH_WORDS_(01, label), WH_WORDS_(02, label), WH_WORDS_(03, label), \
                WH_WORDS_(04, label), WH_WORDS_(05, label)>()

#endif
#endif
