/* Part of <warpheap/emu.h>: atomics, fences and sleep. */
#ifndef WARPHEAP_EMU_ATOMICS_H
#define WARPHEAP_EMU_ATOMICS_H

#include <warpheap/emu/values.h>

typedef enum wh_emu_update_ {
  WH_EMU_PLUS_,
  WH_EMU_PLUS_REAL_,
  WH_EMU_MINUS_,
  WH_EMU_BIT_AND_,
  WH_EMU_BIT_OR_,
  WH_EMU_BIT_XOR_,
  WH_EMU_LESSER_,
  WH_EMU_LESSER_SIGNED_,
  WH_EMU_GREATER_,
  WH_EMU_GREATER_SIGNED_,
  WH_EMU_INCREMENT_,
  WH_EMU_DECREMENT_,
  WH_EMU_EXCHANGE_,
  WH_EMU_COMPARE_SWAP_
} wh_emu_update_;

WH_EMU_INLINE_ uint64_t wh_emu_updated_(wh_emu_update_ update, size_t bytes, uint64_t old, uint64_t operand,
                                        uint64_t expected) {
  uint64_t sign = (uint64_t)(update == WH_EMU_LESSER_SIGNED_ || update == WH_EMU_GREATER_SIGNED_) << (8 * bytes - 1);
  switch (update) {
    case WH_EMU_PLUS_:
      return old + operand;
    case WH_EMU_PLUS_REAL_:
      return bytes == 4 ? WH_EMU_BITS_(float, WH_EMU_TYPED_(float, old) + WH_EMU_TYPED_(float, operand))
                        : WH_EMU_BITS_(double, WH_EMU_TYPED_(double, old) + WH_EMU_TYPED_(double, operand));
    case WH_EMU_MINUS_:
      return old - operand;
    case WH_EMU_BIT_AND_:
      return old & operand;
    case WH_EMU_BIT_OR_:
      return old | operand;
    case WH_EMU_BIT_XOR_:
      return old ^ operand;
    case WH_EMU_LESSER_:
    case WH_EMU_LESSER_SIGNED_:
      return (operand ^ sign) < (old ^ sign) ? operand : old;
    case WH_EMU_GREATER_:
    case WH_EMU_GREATER_SIGNED_:
      return (operand ^ sign) > (old ^ sign) ? operand : old;
    case WH_EMU_INCREMENT_:
      return old >= operand ? 0 : old + 1;
    case WH_EMU_DECREMENT_:
      return old == 0 || old > operand ? operand : old - 1;
    case WH_EMU_EXCHANGE_:
      return operand;
    case WH_EMU_COMPARE_SWAP_:
    default:
      return old == expected ? operand : old;
  }
}

/* Returns the old value. One that changes nothing may be a thread's way to wait. */
WH_EMU_INLINE_ uint64_t wh_emu_atomic_(wh_emu_update_ update, size_t bytes, volatile void *address, uint64_t operand,
                                       uint64_t expected, const char *file, unsigned line) {
  uint64_t old = 0;
  bool changes = false;
  wh_emu_step_(file, line);
#define WH_EMU_UPDATE_AS_(type)                                                                            \
  do {                                                                                                     \
    typedef type word;                                                                                     \
    if (bytes != sizeof(word)) break;                                                                      \
    word found = __atomic_load_n((volatile word *)address, __ATOMIC_SEQ_CST);                              \
    word next;                                                                                             \
    do {                                                                                                   \
      next = (word)wh_emu_updated_(update, bytes, found, operand, expected);                               \
    } while (!__atomic_compare_exchange_n((volatile word *)address, &found, next, false, __ATOMIC_SEQ_CST, \
                                          __ATOMIC_SEQ_CST));                                              \
    old = found;                                                                                           \
    changes = next != found;                                                                               \
  } while (0)
  WH_EMU_UPDATE_AS_(uint8_t);
  WH_EMU_UPDATE_AS_(uint16_t);
  WH_EMU_UPDATE_AS_(uint32_t);
  WH_EMU_UPDATE_AS_(uint64_t);
#undef WH_EMU_UPDATE_AS_
  if (changes) {
    wh_emu_here_.has_changed_memory = true;
  } else if ((!operand || update >= WH_EMU_EXCHANGE_) && --wh_emu_here_.polls_left < 0) {
    wh_emu_give_way_(WH_EMU_REQUEST_(WH_EMU_POLL_, line), file, (uintptr_t)address);
  }
  return old;
}

#define WH_EMU_ATOMIC_(update, type, address, operand, expected, file, line)                     \
  WH_EMU_TYPED_(type, wh_emu_atomic_(update, sizeof(type), address, WH_EMU_BITS_(type, operand), \
                                     WH_EMU_BITS_(type, expected), file, line))

/* For each atomic and type: whether it exists, and what it does. */
#define WH_EMU_ON_ANY_(type) 1
#define WH_EMU_ON_INTEGERS_(type) (!WH_EMU_IS_REAL_(type))
#define WH_EMU_ON_UNSIGNED_(type) (sizeof(type) == 4 && !WH_EMU_IS_SIGNED_(type))
#define WH_EMU_ADDING_(type) (WH_EMU_IS_REAL_(type) ? WH_EMU_PLUS_REAL_ : WH_EMU_PLUS_)
#define WH_EMU_LOWERING_(type) (WH_EMU_IS_SIGNED_(type) ? WH_EMU_LESSER_SIGNED_ : WH_EMU_LESSER_)
#define WH_EMU_RAISING_(type) (WH_EMU_IS_SIGNED_(type) ? WH_EMU_GREATER_SIGNED_ : WH_EMU_GREATER_)

#ifdef __cplusplus

/* The operand's type follows from the address alone. */
#define WH_EMU_DEFINE_ATOMIC_(name, exists, update)                                     \
  template <class T, class = std::enable_if_t<std::is_scalar<T>::value && exists(T)>>   \
  WH_EMU_INLINE_ T name(volatile T *address, std::decay_t<T> operand, WH_EMU_CALLER_) { \
    return WH_EMU_ATOMIC_(update, T, address, operand, operand, wh_file, wh_line);      \
  }
WH_EMU_DEFINE_ATOMIC_(atomicAdd, WH_EMU_ON_ANY_, WH_EMU_ADDING_(T))
WH_EMU_DEFINE_ATOMIC_(atomicSub, WH_EMU_ON_INTEGERS_, WH_EMU_MINUS_)
WH_EMU_DEFINE_ATOMIC_(atomicAnd, WH_EMU_ON_INTEGERS_, WH_EMU_BIT_AND_)
WH_EMU_DEFINE_ATOMIC_(atomicOr, WH_EMU_ON_INTEGERS_, WH_EMU_BIT_OR_)
WH_EMU_DEFINE_ATOMIC_(atomicXor, WH_EMU_ON_INTEGERS_, WH_EMU_BIT_XOR_)
WH_EMU_DEFINE_ATOMIC_(atomicMin, WH_EMU_ON_INTEGERS_, WH_EMU_LOWERING_(T))
WH_EMU_DEFINE_ATOMIC_(atomicMax, WH_EMU_ON_INTEGERS_, WH_EMU_RAISING_(T))
WH_EMU_DEFINE_ATOMIC_(atomicInc, WH_EMU_ON_UNSIGNED_, WH_EMU_INCREMENT_)
WH_EMU_DEFINE_ATOMIC_(atomicDec, WH_EMU_ON_UNSIGNED_, WH_EMU_DECREMENT_)
WH_EMU_DEFINE_ATOMIC_(atomicExch, WH_EMU_ON_ANY_, WH_EMU_EXCHANGE_)

template <class T, class = std::enable_if_t<std::is_scalar<T>::value && WH_EMU_ON_INTEGERS_(T)>>
WH_EMU_INLINE_ T atomicCAS(volatile T *address, std::decay_t<T> expected, std::decay_t<T> value, WH_EMU_CALLER_) {
  return WH_EMU_ATOMIC_(WH_EMU_COMPARE_SWAP_, T, address, value, expected, wh_file, wh_line);
}

#else

#define WH_EMU_TARGET_(address) __typeof__((void)0, *(address))
#define WH_EMU_CHECKED_(exists, update, address, operand, expected)                           \
  (WH_EMU_REQUIRE_(exists(WH_EMU_TARGET_(address)), "CUDA has no such atomic for this type"), \
   WH_EMU_ATOMIC_(update, WH_EMU_TARGET_(address), address, operand, expected, __FILE__, __LINE__))
#define atomicAdd(address, value) \
  WH_EMU_CHECKED_(WH_EMU_ON_ANY_, WH_EMU_ADDING_(WH_EMU_TARGET_(address)), address, value, 0)
#define atomicSub(address, value) WH_EMU_CHECKED_(WH_EMU_ON_INTEGERS_, WH_EMU_MINUS_, address, value, 0)
#define atomicAnd(address, value) WH_EMU_CHECKED_(WH_EMU_ON_INTEGERS_, WH_EMU_BIT_AND_, address, value, 0)
#define atomicOr(address, value) WH_EMU_CHECKED_(WH_EMU_ON_INTEGERS_, WH_EMU_BIT_OR_, address, value, 0)
#define atomicXor(address, value) WH_EMU_CHECKED_(WH_EMU_ON_INTEGERS_, WH_EMU_BIT_XOR_, address, value, 0)
#define atomicMin(address, value) \
  WH_EMU_CHECKED_(WH_EMU_ON_INTEGERS_, WH_EMU_LOWERING_(WH_EMU_TARGET_(address)), address, value, 0)
#define atomicMax(address, value) \
  WH_EMU_CHECKED_(WH_EMU_ON_INTEGERS_, WH_EMU_RAISING_(WH_EMU_TARGET_(address)), address, value, 0)
#define atomicInc(address, value) WH_EMU_CHECKED_(WH_EMU_ON_UNSIGNED_, WH_EMU_INCREMENT_, address, value, 0)
#define atomicDec(address, value) WH_EMU_CHECKED_(WH_EMU_ON_UNSIGNED_, WH_EMU_DECREMENT_, address, value, 0)
#define atomicExch(address, value) WH_EMU_CHECKED_(WH_EMU_ON_ANY_, WH_EMU_EXCHANGE_, address, value, 0)
#define atomicCAS(address, expected, value) \
  WH_EMU_CHECKED_(WH_EMU_ON_INTEGERS_, WH_EMU_COMPARE_SWAP_, address, value, expected)

#endif

/* Every scope is the system's. */
#define atomicAdd_block atomicAdd
#define atomicSub_block atomicSub
#define atomicAnd_block atomicAnd
#define atomicOr_block atomicOr
#define atomicXor_block atomicXor
#define atomicMin_block atomicMin
#define atomicMax_block atomicMax
#define atomicInc_block atomicInc
#define atomicDec_block atomicDec
#define atomicExch_block atomicExch
#define atomicCAS_block atomicCAS
#define atomicAdd_system atomicAdd
#define atomicSub_system atomicSub
#define atomicAnd_system atomicAnd
#define atomicOr_system atomicOr
#define atomicXor_system atomicXor
#define atomicMin_system atomicMin
#define atomicMax_system atomicMax
#define atomicInc_system atomicInc
#define atomicDec_system atomicDec
#define atomicExch_system atomicExch
#define atomicCAS_system atomicCAS

/* gcc refuses to build a fence for ThreadSanitizer, which knows only the order that atomics give. */
WH_EMU_INLINE_ void wh_emu_fence_(const char *file, unsigned line) {
  wh_emu_step_(file, line);
#ifndef __SANITIZE_THREAD__
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
}
#define __threadfence() wh_emu_fence_(__FILE__, __LINE__)
#define __threadfence_block() wh_emu_step_(__FILE__, __LINE__)
#define __threadfence_system __threadfence

#define __nanosleep(nanoseconds) \
  ((void)wh_emu_request_(WH_EMU_REQUEST_(WH_EMU_SLEEP_, __LINE__), __FILE__, 0, (unsigned)(nanoseconds), 0))
#define __trap wh_emu_trap
#define __ldg(address) (*(address))

#endif
