/* Part of <warpheap/emu.h>: launches in C.
 *
 * A kernel is quick only if it is inlined into the loops over its threads, so a launch must define functions in the
 * middle of another. gcc has nested functions for that, and clang has blocks. Ours use nothing of the enclosing frame,
 * and so need neither an executable stack nor a runtime library. */
#ifndef WARPHEAP_EMU_C_LAUNCH_H
#define WARPHEAP_EMU_C_LAUNCH_H

#include <warpheap/emu/inner.h>

/* In C an initialiser such as {8, 4} leaves the rest zero. */
static inline wh_dim3 wh_emu_shape_(wh_dim3 shape) {
  return (wh_dim3){shape.x, shape.y ? shape.y : 1, shape.z ? shape.z : 1};
}
static inline wh_dim3 wh_emu_line_(unsigned length) { return (wh_dim3){length, 1, 1}; }
#define WH_EMU_DIM3_(size) _Generic(size, wh_dim3: wh_emu_shape_, default: wh_emu_line_) size

#define WH_LAUNCH_(name, kernel, grid, block, bytes, ...) \
  WH_EMU_LAUNCH_(((wh_emu_launch_){name, WH_EMU_DIM3_(grid), WH_EMU_DIM3_(block), bytes}), kernel, __VA_ARGS__)

/* Each thread costs a call, and the arguments may take up to 256 bytes. */
#define WH_EMU_LAUNCH_BY_CALLS_(shape, kernel, ...) \
  ((__typeof__(1 ? kernel : 0))wh_emu_launcher_(shape, (wh_emu_function_ *)kernel))(__VA_ARGS__)

/* Without optimisation, gcc gives every nested function a trampoline on the stack. */
#if !defined(__OPTIMIZE__) || (defined(__clang__) && !defined(__BLOCKS__))
#define WH_EMU_LAUNCH_ WH_EMU_LAUNCH_BY_CALLS_
#else

#define WH_EMU_PRAGMA_(text) _Pragma(#text)
#define WH_EMU_IGNORE_(warning) WH_EMU_PRAGMA_(GCC diagnostic ignored warning)

/* NOLINTBEGIN(bugprone-macro-parentheses,readability-redundant-function-ptr-dereference,performance-no-int-to-ptr) */
#ifdef __clang__
/* Every block names its class, which nothing here reads. */
extern char wh_emu_block_class_ __asm__("_NSConcreteGlobalBlock") __attribute__((weak));
__attribute__((used)) static const char *const wh_emu_keeps_it_weak_ = &wh_emu_block_class_;

typedef struct wh_emu_blocks_ {
  void (^in_plane)(void *), (^in_lane)(void *);
  void *argument;
} wh_emu_blocks_;
static inline void wh_emu_block_in_plane_(void *blocks) {
  ((wh_emu_blocks_ *)blocks)->in_plane(((wh_emu_blocks_ *)blocks)->argument);
}
static inline void wh_emu_block_in_lane_(void *blocks) {
  ((wh_emu_blocks_ *)blocks)->in_lane(((wh_emu_blocks_ *)blocks)->argument);
}

#define WH_EMU_LOCAL_FUNCTION_(name, parameter, body) void (^const name)(void *) = ^(void *parameter)body;
#define WH_EMU_LOOPS_(...)                                                           \
  (wh_emu_loops_) {                                                                  \
    wh_emu_block_in_plane_, wh_emu_block_in_lane_, &(wh_emu_blocks_) { __VA_ARGS__ } \
  }
#define WH_EMU_OWN_DIAGNOSTICS_ WH_EMU_IGNORE_("-Weverything") WH_EMU_IGNORE_("-Wint-conversion")
#else
#define WH_EMU_LOCAL_FUNCTION_(name, parameter, body) __attribute__((flatten)) void name(void *parameter) body
#define WH_EMU_LOOPS_(...) \
  (wh_emu_loops_) { __VA_ARGS__ }
/* clang-format off */
#define WH_EMU_OWN_DIAGNOSTICS_                                                                               \
  WH_EMU_IGNORE_("-Waddress") WH_EMU_IGNORE_("-Wconversion") WH_EMU_IGNORE_("-Wsign-conversion")              \
  WH_EMU_IGNORE_("-Wfloat-conversion") WH_EMU_IGNORE_("-Wint-conversion") WH_EMU_IGNORE_("-Wc++-compat")      \
  WH_EMU_IGNORE_("-Wdiscarded-qualifiers") WH_EMU_PRAGMA_(GCC diagnostic error "-Wtrampolines")
/* clang-format on */
#endif

/* WH_EMU_FOR_n_(X, arguments...) is X(n, argument) for each, counting down. */
#define WH_EMU_FOR_1_(X, a) X(1, a)
#define WH_EMU_FOR_2_(X, a, ...) X(2, a) WH_EMU_FOR_1_(X, __VA_ARGS__)
#define WH_EMU_FOR_3_(X, a, ...) X(3, a) WH_EMU_FOR_2_(X, __VA_ARGS__)
#define WH_EMU_FOR_4_(X, a, ...) X(4, a) WH_EMU_FOR_3_(X, __VA_ARGS__)
#define WH_EMU_FOR_5_(X, a, ...) X(5, a) WH_EMU_FOR_4_(X, __VA_ARGS__)
#define WH_EMU_FOR_6_(X, a, ...) X(6, a) WH_EMU_FOR_5_(X, __VA_ARGS__)
#define WH_EMU_FOR_7_(X, a, ...) X(7, a) WH_EMU_FOR_6_(X, __VA_ARGS__)
#define WH_EMU_FOR_8_(X, a, ...) X(8, a) WH_EMU_FOR_7_(X, __VA_ARGS__)
#define WH_EMU_FOR_9_(X, a, ...) X(9, a) WH_EMU_FOR_8_(X, __VA_ARGS__)
#define WH_EMU_FOR_10_(X, a, ...) X(10, a) WH_EMU_FOR_9_(X, __VA_ARGS__)
#define WH_EMU_FOR_11_(X, a, ...) X(11, a) WH_EMU_FOR_10_(X, __VA_ARGS__)
#define WH_EMU_FOR_12_(X, a, ...) X(12, a) WH_EMU_FOR_11_(X, __VA_ARGS__)
#define WH_EMU_FOR_13_(X, a, ...) X(13, a) WH_EMU_FOR_12_(X, __VA_ARGS__)
#define WH_EMU_FOR_14_(X, a, ...) X(14, a) WH_EMU_FOR_13_(X, __VA_ARGS__)
#define WH_EMU_FOR_15_(X, a, ...) X(15, a) WH_EMU_FOR_14_(X, __VA_ARGS__)
#define WH_EMU_FOR_16_(X, a, ...) X(16, a) WH_EMU_FOR_15_(X, __VA_ARGS__)

/* The 17th is a count, which expands to three arguments; unless the launch has so many of its own. */
#define WH_EMU_COUNTED_(n) ~, WH_EMU_LAUNCH_INLINED_, WH_EMU_FOR_##n##_
#define WH_EMU_17TH_(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, ...) q
#define WH_EMU_COUNT_(...)                                                                                            \
  WH_EMU_17TH_(__VA_ARGS__, WH_EMU_COUNTED_(16), WH_EMU_COUNTED_(15), WH_EMU_COUNTED_(14), WH_EMU_COUNTED_(13),       \
               WH_EMU_COUNTED_(12), WH_EMU_COUNTED_(11), WH_EMU_COUNTED_(10), WH_EMU_COUNTED_(9), WH_EMU_COUNTED_(8), \
               WH_EMU_COUNTED_(7), WH_EMU_COUNTED_(6), WH_EMU_COUNTED_(5), WH_EMU_COUNTED_(4), WH_EMU_COUNTED_(3),    \
               WH_EMU_COUNTED_(2), WH_EMU_COUNTED_(1), ~)
#define WH_EMU_APPLY_(macro, ...) macro(__VA_ARGS__)
#define WH_EMU_THIRD_(a, b, c, ...) c
#define WH_EMU_WAY_(...) WH_EMU_APPLY_(WH_EMU_SECOND_, WH_EMU_COUNT_(__VA_ARGS__), WH_EMU_LAUNCH_BY_CALLS_, ~)
#define WH_EMU_LAUNCH_(shape, kernel, ...) WH_EMU_WAY_(__VA_ARGS__)(shape, kernel, __VA_ARGS__)

/* A pointer loses its type, which may depend on a variable of the enclosing frame. */
#define WH_EMU_IS_POINTER_(value) (__builtin_classify_type(value) == __builtin_classify_type((void *)0))
#define WH_EMU_MEMBER_(n, value) \
  __typeof__(__builtin_choose_expr(WH_EMU_IS_POINTER_(value), (const volatile void *)0, ((void)0, (value)))) wh_##n##_;
#define WH_EMU_ARGUMENT_(n, value) , wh_own_.wh_##n##_
#define WH_EMU_AFTER_FIRST_(first, ...) __VA_ARGS__
#define WH_EMU_ARGUMENTS_(...) WH_EMU_APPLY_(WH_EMU_AFTER_FIRST_, ~WH_EMU_FOR_(WH_EMU_ARGUMENT_, __VA_ARGS__))

#define WH_EMU_IS_NAMED_(kernel) \
  (__builtin_types_compatible_p(__typeof__(kernel), __typeof__(*kernel)) && __builtin_constant_p(!kernel))

/* A constant is known only where the function is optimised, which an attribute can undo. The launch by calls has the
 * warnings that the program deserves, even if it is not chosen; the loops' calls would add false ones. */
/* clang-format off */
#define WH_EMU_LAUNCH_INLINED_(shape, kernel, ...)                                                               \
  __extension__({                                                                                                \
    const int wh_constant_ = 1;                                                                                  \
    __builtin_choose_expr(__builtin_constant_p(wh_constant_), WH_EMU_LOOP_HERE_(shape, kernel, __VA_ARGS__),     \
                          (void)WH_EMU_LAUNCH_BY_CALLS_(shape, kernel, __VA_ARGS__));                            \
  })

#define WH_EMU_LOOP_HERE_(shape, kernel, ...)                                                                    \
  __extension__({                                                                                                \
    WH_EMU_PRAGMA_(GCC diagnostic push)                                                                          \
    WH_EMU_OWN_DIAGNOSTICS_                                                                                      \
    typedef __typeof__(1 ? kernel : 0) wh_kernel_;                                                               \
    static const wh_kernel_ wh_named_ = __builtin_choose_expr(WH_EMU_IS_NAMED_(kernel), kernel, 0);              \
    typedef struct { wh_kernel_ wh_0_; WH_EMU_FOR_(WH_EMU_MEMBER_, __VA_ARGS__) } wh_call_;                      \
    WH_EMU_LOOP_(wh_in_plane_, WH_EMU_EACH_IN_PLANE_, __VA_ARGS__)                                               \
    WH_EMU_LOOP_(wh_in_lane_, WH_EMU_EACH_IN_LANE_, __VA_ARGS__)                                                 \
    wh_call_ wh_held_ = {kernel, __VA_ARGS__};                                                                   \
    WH_EMU_PRAGMA_(GCC diagnostic pop)                                                                           \
    (void)wh_emu_start_(shape, WH_EMU_LOOPS_(wh_in_plane_, wh_in_lane_, &wh_held_));                             \
  })

/* The arguments are copied out first, so that they can stay in registers. */
#define WH_EMU_LOOP_(name, EACH, ...)                                                                            \
  WH_EMU_LOCAL_FUNCTION_(name, wh_shared_, {                                                                     \
    wh_call_ wh_own_ = *(wh_call_ *)wh_shared_;                                                                  \
    EACH((wh_named_ ? wh_named_ : wh_own_.wh_0_)(WH_EMU_ARGUMENTS_(__VA_ARGS__)))                                \
  })
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses,readability-redundant-function-ptr-dereference,performance-no-int-to-ptr) */

/* Or -Wpedantic objects to __VA_OPT__. */
#pragma GCC system_header
#define WH_EMU_FOR_(X, ...) __VA_OPT__(WH_EMU_APPLY_(WH_EMU_THIRD_, WH_EMU_COUNT_(__VA_ARGS__), ~)(X, __VA_ARGS__))

#endif
#endif
