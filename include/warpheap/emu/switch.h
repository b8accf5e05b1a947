/* Part of <warpheap/emu.h>: the switch from one thread's stack to another's.
 *
 * It is the cost of every barrier and collective. Inline, it saves only the registers that are in use, and each place
 * has a jump of its own to predict. A library's switch takes several times as long. */
#ifndef WARPHEAP_EMU_SWITCH_H
#define WARPHEAP_EMU_SWITCH_H

/* Without optimisation these are calls, which debuggers and gcov make better sense of. In C they are not static, which
 * a function that is only `inline` may not call: the library has their definitions. */
#if defined(WH_EMU_DEFINES_INLINES_)
#define WH_EMU_LINKAGE_ inline __attribute__((gnu_inline))
#elif defined(__cplusplus)
#define WH_EMU_LINKAGE_ inline
#else
#define WH_EMU_LINKAGE_ extern inline __attribute__((gnu_inline))
#endif
#ifdef __OPTIMIZE__
#define WH_EMU_INLINE_ WH_EMU_LINKAGE_ __attribute__((always_inline))
#else
#define WH_EMU_INLINE_ WH_EMU_LINKAGE_
#endif

/* With the registers that a compiler may not let us clobber. */
typedef struct wh_emu_context_ {
  void *stack, *frame, *base;
  void (*resume)(void);
} wh_emu_context_;

/* Saves this context in `from` and resumes `to`. Returns the context by which it was resumed in turn. */
WH_EMU_INLINE_ wh_emu_context_ *wh_emu_switch_(wh_emu_context_ *from, wh_emu_context_ *to) {
  /* clang-format off */
#if defined(__x86_64__)
  __asm__ volatile(
      "lea 1f(%%rip), %%rax\n mov %%rsp, (%0)\n mov %%rbp, 8(%0)\n mov %%rbx, 16(%0)\n mov %%rax, 24(%0)\n"
      "mov (%1), %%rsp\n mov 8(%1), %%rbp\n mov 16(%1), %%rbx\n notrack jmp *24(%1)\n1:"
      : "+D"(from), "+S"(to)
      :
      : "memory", "cc", "rax", "rcx", "rdx", "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15",
#ifdef __APX_F__
        "r16", "r17", "r18", "r19", "r20", "r21", "r22", "r23", "r24", "r25", "r26", "r27", "r28", "r29", "r30", "r31",
#endif
#ifdef __AVX512F__
        "xmm16", "xmm17", "xmm18", "xmm19", "xmm20", "xmm21", "xmm22", "xmm23", "xmm24", "xmm25", "xmm26", "xmm27",
        "xmm28", "xmm29", "xmm30", "xmm31", "k0", "k1", "k2", "k3", "k4", "k5", "k6", "k7",
#endif
        "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12",
        "xmm13", "xmm14", "xmm15", "st", "st(1)", "st(2)", "st(3)", "st(4)", "st(5)", "st(6)", "st(7)");
  return to;
#elif defined(__aarch64__)
  /* ret, since branch protection lets no other jump land anywhere. */
  register wh_emu_context_ *saved __asm__("x0") = from;
  register wh_emu_context_ *resumed __asm__("x1") = to;
  __asm__ volatile(
      "adr x3, 1f\n mov x2, sp\n stp x2, x29, [%0]\n stp x19, x3, [%0, 16]\n"
      "ldp x2, x29, [%1]\n ldp x19, x3, [%1, 16]\n mov sp, x2\n ret x3\n1:"
      : "+r"(saved), "+r"(resumed)
      :
      : "memory", "cc", "x2", "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14", "x15", "x16",
        "x17", "x18", "x20", "x21", "x22", "x23", "x24", "x25", "x26", "x27", "x28", "x30",
#ifdef __ARM_FEATURE_SVE
        "p0", "p1", "p2", "p3", "p4", "p5", "p6", "p7", "p8", "p9", "p10", "p11", "p12", "p13", "p14", "p15",
#endif
        "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13", "v14", "v15", "v16",
        "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31");
  return resumed;
#else
#error "the emulator cannot switch stacks on this processor"
#endif
  /* clang-format on */
}

#endif
