/* Part of <warpheap/emu.h>: any scalar as 64 bits, and back. The dialect is macros in C, which has nothing else that is
 * generic, and templates in C++, so that programs can add overloads. */
#ifndef WARPHEAP_EMU_VALUES_H
#define WARPHEAP_EMU_VALUES_H

#include <warpheap/emu/inner.h>

#ifdef __cplusplus

#include <type_traits>

template <class T>
WH_EMU_INLINE_ uint64_t wh_emu_bits_(T value) {
  static_assert(sizeof value <= 8, "the emulator exchanges values of up to 8 bytes");
  uint64_t bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  return bits;
}

template <class T>
WH_EMU_INLINE_ T wh_emu_typed_(uint64_t bits) {
  T value;
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

#define WH_EMU_BITS_(type, value) wh_emu_bits_<type>(value)
#define WH_EMU_TYPED_(type, bits) wh_emu_typed_<type>(bits)
#define WH_EMU_IS_REAL_(type) std::is_floating_point<type>::value
#define WH_EMU_CALLER_ const char *wh_file = __builtin_FILE(), unsigned wh_line = __builtin_LINE()

#else

#undef _Static_assert /* under -std=c99, glibc's stand-in, which no struct can hold */
#define WH_EMU_REQUIRE_(condition, message) \
  (void)sizeof(struct {                     \
    _Static_assert(condition, message);     \
    int wh_unused_;                         \
  })

#define WH_EMU_WORD_(type) \
  union {                  \
    uint64_t bits;         \
    type typed;            \
  }
#define WH_EMU_BITS_(type, value)                                                        \
  (WH_EMU_REQUIRE_(sizeof(type) <= 8, "the emulator exchanges values of up to 8 bytes"), \
   wh_emu_low_bytes_((WH_EMU_WORD_(type)){.typed = (value)}.bits, sizeof(type)))
#define WH_EMU_TYPED_(type, value) (__extension__({ (WH_EMU_WORD_(type)){.bits = (value)}.typed; }))
#define WH_EMU_IS_REAL_(type) _Generic((type)0, float: 1, double: 1, default: 0)

#endif

#define WH_EMU_IS_SIGNED_(type) ((type) - 1 < (type)1)

WH_EMU_INLINE_ uint64_t wh_emu_low_bytes_(uint64_t bits, size_t bytes) { return bits & UINT64_MAX >> (64 - 8 * bytes); }

#endif
