/* Part of <warpheap/emu.h>: the integer intrinsics, and casts that keep the bits. */
#ifndef WARPHEAP_EMU_BITS_H
#define WARPHEAP_EMU_BITS_H

#include <warpheap/emu/values.h>

WH_EMU_INLINE_ int __popc(unsigned x) { return __builtin_popcount(x); }
WH_EMU_INLINE_ int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
WH_EMU_INLINE_ int __ffs(int x) { return __builtin_ffs(x); }
WH_EMU_INLINE_ int __ffsll(long long x) { return __builtin_ffsll(x); }
WH_EMU_INLINE_ int __clz(int x) { return x ? __builtin_clz((unsigned)x) : 32; }
WH_EMU_INLINE_ int __clzll(long long x) { return x ? __builtin_clzll((unsigned long long)x) : 64; }

WH_EMU_INLINE_ unsigned long long __brevll(unsigned long long x) {
  x = (x >> 1 & 0x5555555555555555U) | (x & 0x5555555555555555U) << 1;
  x = (x >> 2 & 0x3333333333333333U) | (x & 0x3333333333333333U) << 2;
  return __builtin_bswap64((x >> 4 & 0x0f0f0f0f0f0f0f0fU) | (x & 0x0f0f0f0f0f0f0f0fU) << 4);
}
WH_EMU_INLINE_ unsigned __brev(unsigned x) { return (unsigned)(__brevll(x) >> 32); }

/* The `offset`th set bit from `base` on, downwards if that is negative. */
WH_EMU_INLINE_ unsigned __fns(unsigned mask, unsigned base, int offset) {
  if (!offset) return base < 32 && mask >> base & 1 ? base : UINT32_MAX;
  for (int step = offset < 0 ? -1 : 1; base < 32; base += (unsigned)step) {
    if (mask >> base & 1 && (offset -= step) == 0) return base;
  }
  return UINT32_MAX;
}

WH_EMU_INLINE_ uint64_t wh_emu_join_(unsigned low, unsigned high) { return (uint64_t)high << 32 | low; }

WH_EMU_INLINE_ unsigned __byte_perm(unsigned x, unsigned y, unsigned selector) {
  unsigned result = 0;
  for (unsigned n = 0; n < 4; n++)
    result |= (unsigned)(wh_emu_join_(x, y) >> 8 * (selector >> 4 * n & 7) & 0xff) << 8 * n;
  return result;
}

WH_EMU_INLINE_ unsigned __funnelshift_lc(unsigned low, unsigned high, unsigned shift) {
  return (unsigned)(wh_emu_join_(low, high) << (shift < 32 ? shift : 32) >> 32);
}
WH_EMU_INLINE_ unsigned __funnelshift_rc(unsigned low, unsigned high, unsigned shift) {
  return (unsigned)(wh_emu_join_(low, high) >> (shift < 32 ? shift : 32));
}
WH_EMU_INLINE_ unsigned __funnelshift_l(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_lc(low, high, shift % 32);
}
WH_EMU_INLINE_ unsigned __funnelshift_r(unsigned low, unsigned high, unsigned shift) {
  return __funnelshift_rc(low, high, shift % 32);
}

WH_EMU_INLINE_ int __mulhi(int x, int y) { return (int)((int64_t)x * y >> 32); }
WH_EMU_INLINE_ unsigned __umulhi(unsigned x, unsigned y) { return (unsigned)((uint64_t)x * y >> 32); }
WH_EMU_INLINE_ long long __mul64hi(long long x, long long y) { return (long long)((__int128_t)x * y >> 64); }
WH_EMU_INLINE_ unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  return (unsigned long long)((__uint128_t)x * y >> 64);
}
WH_EMU_INLINE_ unsigned __umul24(unsigned x, unsigned y) { return (x & 0xffffff) * (y & 0xffffff); }
WH_EMU_INLINE_ int __mul24(int x, int y) {
  return (int)((unsigned)((int)((unsigned)x << 8) >> 8) * (unsigned)((int)((unsigned)y << 8) >> 8));
}
WH_EMU_INLINE_ int __hadd(int x, int y) { return (int)(((int64_t)x + y) >> 1); }
WH_EMU_INLINE_ int __rhadd(int x, int y) { return (int)(((int64_t)x + y + 1) >> 1); }
WH_EMU_INLINE_ unsigned __uhadd(unsigned x, unsigned y) { return (unsigned)(((uint64_t)x + y) >> 1); }
WH_EMU_INLINE_ unsigned __urhadd(unsigned x, unsigned y) { return (unsigned)(((uint64_t)x + y + 1) >> 1); }
WH_EMU_INLINE_ unsigned __usad(unsigned x, unsigned y, unsigned z) { return (x > y ? x - y : y - x) + z; }
WH_EMU_INLINE_ unsigned __sad(int x, int y, unsigned z) {
  return __usad((unsigned)x ^ 1U << 31, (unsigned)y ^ 1U << 31, z);
}

WH_EMU_INLINE_ int __float_as_int(float x) { return (int)WH_EMU_BITS_(float, x); }
WH_EMU_INLINE_ unsigned __float_as_uint(float x) { return (unsigned)WH_EMU_BITS_(float, x); }
WH_EMU_INLINE_ long long __double_as_longlong(double x) { return (long long)WH_EMU_BITS_(double, x); }
WH_EMU_INLINE_ float __int_as_float(int x) { return WH_EMU_TYPED_(float, (unsigned)x); }
WH_EMU_INLINE_ float __uint_as_float(unsigned x) { return WH_EMU_TYPED_(float, x); }
WH_EMU_INLINE_ double __longlong_as_double(long long x) { return WH_EMU_TYPED_(double, (uint64_t)x); }

#endif
