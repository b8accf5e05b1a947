/* Part of <warpheap/emu.h>: barriers, votes, shuffles, matches and reductions. Masks have 64 bits. */
#ifndef WARPHEAP_EMU_COLLECTIVES_H
#define WARPHEAP_EMU_COLLECTIVES_H

#include <warpheap/emu/values.h>

WH_EMU_INLINE_ uint64_t wh_emu_meet_(wh_emu_operation_ operation, uint64_t mask, size_t mask_bytes, uint64_t value,
                                     unsigned source, const char *file, unsigned line) {
  unsigned flag = mask_bytes == 4 && mask == UINT32_MAX ? WH_EMU_WHOLE_WARP_ : 0;
  return wh_emu_request_(WH_EMU_REQUEST_(operation, line) | flag, file, mask, value, source);
}
#define WH_EMU_MEET_(operation, mask, value) \
  wh_emu_meet_(operation, (uint64_t)(mask), sizeof(__typeof__(mask)), value, 0, __FILE__, __LINE__)

/* A function, since a cast that is not used draws a warning. */
WH_EMU_INLINE_ int wh_emu_int_(uint64_t result) { return (int)result; }

#define __syncthreads() ((void)WH_EMU_MEET_(WH_EMU_BARRIER_, 0, 0))
#define __syncthreads_count(vote) wh_emu_int_(WH_EMU_MEET_(WH_EMU_BARRIER_COUNT_, 0, (vote) != 0))
#define __syncthreads_and(vote) wh_emu_int_(WH_EMU_MEET_(WH_EMU_BARRIER_AND_, 0, (vote) != 0))
#define __syncthreads_or(vote) wh_emu_int_(WH_EMU_MEET_(WH_EMU_BARRIER_OR_, 0, (vote) != 0))

#define __activemask() WH_EMU_MEET_(WH_EMU_ACTIVE_, 0, 0)
#define __ballot_sync(mask, vote) WH_EMU_MEET_(WH_EMU_BALLOT_, mask, (vote) != 0)
#define __any_sync(mask, vote) wh_emu_int_(WH_EMU_MEET_(WH_EMU_ANY_, mask, (vote) != 0))
#define __all_sync(mask, vote) wh_emu_int_(WH_EMU_MEET_(WH_EMU_ALL_, mask, (vote) != 0))
#define __uni_sync(mask, vote) wh_emu_int_(WH_EMU_MEET_(WH_EMU_UNIFORM_, mask, (vote) != 0))

WH_EMU_INLINE_ unsigned wh_emu_source_(unsigned operand, unsigned width) { return width << 8 | operand % 64; }

WH_EMU_INLINE_ uint64_t wh_emu_all_matched_(uint64_t lanes, int *all) {
  *all = lanes != 0;
  return lanes;
}

/* Values are promoted as in arithmetic. */
#define WH_EMU_PROMOTED_(value) __typeof__((value) + 0)
#define WH_EMU_EXCHANGE_AT_(operation, mask, value, source, file, line)                                             \
  wh_emu_meet_(operation, (uint64_t)(mask), sizeof(__typeof__(mask)), WH_EMU_BITS_(WH_EMU_PROMOTED_(value), value), \
               source, file, line)
#define WH_EMU_SHUFFLE_AT_(operation, mask, value, operand, width, file, line) \
  WH_EMU_TYPED_(                                                               \
      WH_EMU_PROMOTED_(value),                                                 \
      WH_EMU_EXCHANGE_AT_(operation, mask, value, wh_emu_source_((unsigned)(operand), (unsigned)(width)), file, line))
#define WH_EMU_REDUCE_AT_(operation, mask, value, file, line)                                                \
  WH_EMU_TYPED_(WH_EMU_PROMOTED_(value), wh_emu_meet_(operation, (uint64_t)(mask), sizeof(__typeof__(mask)), \
                                                      (uint64_t)(int64_t)(value), 0, file, line))
#define WH_EMU_IS_REDUCIBLE_(type) (sizeof(type) == 4 && !WH_EMU_IS_REAL_(type))

#define __match_any_sync(mask, value) WH_EMU_EXCHANGE_AT_(WH_EMU_MATCH_ANY_, mask, value, 0, __FILE__, __LINE__)
#define __match_all_sync(mask, value, all) \
  wh_emu_all_matched_(WH_EMU_EXCHANGE_AT_(WH_EMU_MATCH_ALL_, mask, value, 0, __FILE__, __LINE__), all)

#ifdef __cplusplus

template <class Mask = unsigned>
WH_EMU_INLINE_ void __syncwarp(Mask mask = UINT32_MAX, WH_EMU_CALLER_) {
  wh_emu_meet_(WH_EMU_SYNC_, (uint64_t)mask, sizeof mask, 0, 0, wh_file, wh_line);
}

#define WH_EMU_DEFINE_SHUFFLE_(name, operation)                                                      \
  template <class Mask, class T, class Lane, class = std::enable_if_t<std::is_scalar<T>::value>>     \
  WH_EMU_INLINE_ auto name(Mask mask, T value, Lane operand, int width = warpSize, WH_EMU_CALLER_) { \
    return WH_EMU_SHUFFLE_AT_(operation, mask, value, operand, width, wh_file, wh_line);             \
  }
WH_EMU_DEFINE_SHUFFLE_(__shfl_sync, WH_EMU_SHUFFLE_)
WH_EMU_DEFINE_SHUFFLE_(__shfl_up_sync, WH_EMU_SHUFFLE_UP_)
WH_EMU_DEFINE_SHUFFLE_(__shfl_down_sync, WH_EMU_SHUFFLE_DOWN_)
WH_EMU_DEFINE_SHUFFLE_(__shfl_xor_sync, WH_EMU_SHUFFLE_XOR_)

#define WH_EMU_DEFINE_REDUCTION_(name, operation)                                                \
  template <class Mask, class T, class = std::enable_if_t<WH_EMU_IS_REDUCIBLE_(decltype(+T()))>> \
  WH_EMU_INLINE_ auto name(Mask mask, T value, WH_EMU_CALLER_) {                                 \
    return WH_EMU_REDUCE_AT_(operation, mask, value, wh_file, wh_line);                          \
  }
WH_EMU_DEFINE_REDUCTION_(__reduce_add_sync, WH_EMU_ADD_)
WH_EMU_DEFINE_REDUCTION_(__reduce_min_sync, WH_EMU_MIN_)
WH_EMU_DEFINE_REDUCTION_(__reduce_max_sync, WH_EMU_MAX_)
WH_EMU_DEFINE_REDUCTION_(__reduce_and_sync, WH_EMU_AND_)
WH_EMU_DEFINE_REDUCTION_(__reduce_or_sync, WH_EMU_OR_)
WH_EMU_DEFINE_REDUCTION_(__reduce_xor_sync, WH_EMU_XOR_)

#else

/* These pick an optional argument, or else its default. */
#define WH_EMU_SYNC_WARP_(mask) ((void)WH_EMU_MEET_(WH_EMU_SYNC_, mask, 0))
#define __syncwarp(...) WH_EMU_SYNC_WARP_(WH_EMU_SECOND_(0, ##__VA_ARGS__, UINT32_MAX, 0))
#define WH_EMU_SHUFFLE_WITHIN_(operation, mask, value, operand, width, ...) \
  WH_EMU_SHUFFLE_AT_(operation, mask, value, operand, width, __FILE__, __LINE__)
#define __shfl_sync(...) WH_EMU_SHUFFLE_WITHIN_(WH_EMU_SHUFFLE_, __VA_ARGS__, warpSize, 0)
#define __shfl_up_sync(...) WH_EMU_SHUFFLE_WITHIN_(WH_EMU_SHUFFLE_UP_, __VA_ARGS__, warpSize, 0)
#define __shfl_down_sync(...) WH_EMU_SHUFFLE_WITHIN_(WH_EMU_SHUFFLE_DOWN_, __VA_ARGS__, warpSize, 0)
#define __shfl_xor_sync(...) WH_EMU_SHUFFLE_WITHIN_(WH_EMU_SHUFFLE_XOR_, __VA_ARGS__, warpSize, 0)

#define WH_EMU_REDUCE_(operation, mask, value)                                                           \
  (WH_EMU_REQUIRE_(WH_EMU_IS_REDUCIBLE_(WH_EMU_PROMOTED_(value)), "CUDA reduces only int and unsigned"), \
   WH_EMU_REDUCE_AT_(operation, mask, value, __FILE__, __LINE__))
#define __reduce_add_sync(mask, value) WH_EMU_REDUCE_(WH_EMU_ADD_, mask, value)
#define __reduce_min_sync(mask, value) WH_EMU_REDUCE_(WH_EMU_MIN_, mask, value)
#define __reduce_max_sync(mask, value) WH_EMU_REDUCE_(WH_EMU_MAX_, mask, value)
#define __reduce_and_sync(mask, value) WH_EMU_REDUCE_(WH_EMU_AND_, mask, value)
#define __reduce_or_sync(mask, value) WH_EMU_REDUCE_(WH_EMU_OR_, mask, value)
#define __reduce_xor_sync(mask, value) WH_EMU_REDUCE_(WH_EMU_XOR_, mask, value)

#endif
#endif
