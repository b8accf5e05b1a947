/* The dialect, from one source for C, C++ and nvcc. Each case has an answer worked out from CUDA's manuals, which this
 * program checks; and prints a digest of many more, which `agree` compares between the emulator and the device. */
#include <string.h>
#include <warpheap/emu.h>

enum { THREADS = 96, BLOCKS = 3, ROUNDS = 24, PROBED_LANE = 13 };

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 800
#define SINCE_SM_80(expression) (-1) /* which leaves the digest zero */
#else
#define SINCE_SM_80(expression) (expression)
#endif

/* X(name, result of lane 13 in round 0, expression). In round 0 the mask is full, `a` is the lane's number, `b` is 3,
 * `c` is 0x80000123 and the width is 8. Later rounds have random masks, values and widths. */
#define COLLECTIVES(X)                                                                            \
  X(ballot, 0x49249249, __ballot_sync(mask, a % 3 == 0))                                          \
  X(any, 1, __any_sync(mask, a % 64 == 31))                                                       \
  X(all, 0, __all_sync(mask, a % 64 != 31))                                                       \
  X(uni, 1, __uni_sync(mask, a % 64 > 40))                                                        \
  X(match_any, 0x22222222, __match_any_sync(mask, a % 4))                                         \
  X(match_any_64, 0xff00, __match_any_sync(mask, (unsigned long long)(a / 8 % 4) << 40))          \
  X(match_any_float, 0xaaaaaaaa, __match_any_sync(mask, a % 2 ? 0.0F : -0.0F))                    \
  X(match_all, 0xffffffff, __match_all_sync(mask, a % 64 > 60, &flag))                            \
  X(match_all_flag, 0, ((void)__match_all_sync(mask, a % 64 > 30, &flag), flag))                  \
  X(shuffle, 3, __shfl_sync(whole, a, (int)b))                                                    \
  X(shuffle_within, 11, __shfl_sync(whole, a, (int)b, width))                                     \
  X(shuffle_negative, 15, __shfl_sync(whole, a, -1, width))                                       \
  X(shuffle_masked, 0, __shfl_sync(mask, a, __ffs((int)mask) - 1))                                \
  X(shuffle_up, 10, __shfl_up_sync(whole, a, b % 32, width))                                      \
  X(shuffle_up_far, 13, __shfl_up_sync(whole, a, 6, width))                                       \
  X(shuffle_down, 16, __shfl_down_sync(whole, a, b % 32))                                         \
  X(shuffle_down_within, 13, __shfl_down_sync(whole, a, b % 32, width))                           \
  X(shuffle_xor, 14, __shfl_xor_sync(whole, a, (int)(b % 32), width))                             \
  X(shuffle_xor_earlier, 5, __shfl_xor_sync(whole, a, 8, width))                                  \
  X(shuffle_xor_later, 13, __shfl_xor_sync(whole, a, 16, width))                                  \
  X(shuffle_double, 0x4029000000000000, __double_as_longlong(__shfl_xor_sync(whole, a + 0.5, 1))) \
  X(shuffle_signed, -12, __shfl_up_sync(whole, -(long long)a, 1))                                 \
  X(reduce_add, 496, SINCE_SM_80(__reduce_add_sync(mask, a)))                                     \
  X(reduce_min, 0, SINCE_SM_80(__reduce_min_sync(mask, a - 5)))                                   \
  X(reduce_min_signed, -5, SINCE_SM_80(__reduce_min_sync(mask, (int)(a - 5))))                    \
  X(reduce_max, 0xffffffff, SINCE_SM_80(__reduce_max_sync(mask, a - 5)))                          \
  X(reduce_max_signed, 26, SINCE_SM_80(__reduce_max_sync(mask, (int)(a - 5))))                    \
  X(reduce_and, 0x123, SINCE_SM_80(__reduce_and_sync(mask, a | 0x123)))                           \
  X(reduce_or, 31, SINCE_SM_80(__reduce_or_sync(mask, a)))                                        \
  X(reduce_xor, 32, SINCE_SM_80(__reduce_xor_sync(mask, a + 1)))

#define BARRIERS(X)                                     \
  X(barrier_count, 33, __syncthreads_count(a % 3 == 0)) \
  X(barrier_and, 0, __syncthreads_and(a % 512 != 7))    \
  X(barrier_or, 1, __syncthreads_or(a % 512 == 7))

#define WIDE ((unsigned long long)c << 32 | a)
#define INTRINSICS(X)                                                    \
  X(popc, 5, __popc(c))                                                  \
  X(popcll, 8, __popcll(WIDE))                                           \
  X(ffs, 6, __ffs((int)(c & ~b)))                                        \
  X(ffsll, 33, __ffsll((long long)(WIDE >> 32 << 32)))                   \
  X(clz, 32, __clz((int)(a >> b % 8 * 4)))                               \
  X(clzll, 60, __clzll(a))                                               \
  X(brev, 0xc4800001, __brev(c))                                         \
  X(brevll, 0xb0000000c4800001, __brevll(WIDE))                          \
  X(fns, 31, __fns(c, b % 32, (int)(a % 7) - 3))                         \
  X(byte_perm, 0x23232380, __byte_perm(c, a, b & 0x7777))                \
  X(funnel_left, 0x6c, __funnelshift_l(c, a, b))                         \
  X(funnel_right, 0xb0000024, __funnelshift_r(c, a, b))                  \
  X(funnel_left_clamped, 0x80000123, __funnelshift_lc(c, a, b % 4 * 12)) \
  X(funnel_right_clamped, 13, __funnelshift_rc(c, a, b % 4 * 12))        \
  X(mulhi, -7, __mulhi((int)c, (int)a))                                  \
  X(umulhi, 6, __umulhi(c, a))                                           \
  X(mul64hi, -2, __mul64hi((long long)WIDE, b))                          \
  X(umul64hi, 1, __umul64hi(WIDE, b))                                    \
  X(mul24, -0x369, __mul24((int)c, -(int)(b >> 1) - 2))                  \
  X(umul24, 0x369, __umul24(c, b))                                       \
  X(hadd, 8, __hadd((int)a, (int)(b ^ 7)))                               \
  X(rhadd, 9, __rhadd((int)a, (int)(b ^ 7)))                             \
  X(uhadd, 0x80000123, __uhadd(c, c ^ b % 2 ^ 1))                        \
  X(urhadd, 0x40000098, __urhadd(c, a))                                  \
  X(sad, 0x7ffffeed, __sad((int)c, (int)a, b))                           \
  X(usad, 0x80000119, __usad(c, a, b))                                   \
  X(float_bits, 0x41d00000, __float_as_int(__uint_as_float(__float_as_uint((float)(a % 999)) + (1U << 23))))

/* On a word of the thread's own, which holds `a`. The result is the old value times 1,000 plus the new. */
#define ATOMIC(X, name, expected, type, call) \
  X(name, expected,                           \
    (own->type##_word = (type)(a % 100), old = (long long)(call), old * 1000 + (long long)own->type##_word))
typedef unsigned long long wide;
#define ATOMICS(X)                                                                               \
  ATOMIC(X, add, 13016, unsigned, atomicAdd(&own->unsigned_word, b))                             \
  ATOMIC(X, add_wide, 13000 + 13 + (3LL << 20), wide, atomicAdd(&own->wide_word, (wide)b << 20)) \
  ATOMIC(X, add_float, 13016, float, atomicAdd(&own->float_word, (float)(b % 99)))               \
  ATOMIC(X, add_double, 13016, double, atomicAdd_system(&own->double_word, (double)b))           \
  ATOMIC(X, subtract, 13010, unsigned, atomicSub_block(&own->unsigned_word, b))                  \
  ATOMIC(X, bit_and, 13001, unsigned, atomicAnd(&own->unsigned_word, b))                         \
  ATOMIC(X, bit_or, 13015, unsigned, atomicOr(&own->unsigned_word, b))                           \
  ATOMIC(X, bit_xor, 13014, wide, atomicXor(&own->wide_word, (wide)b))                           \
  ATOMIC(X, min_signed, 12997, int, atomicMin(&own->int_word, (int)(0 - b)))                     \
  ATOMIC(X, min_unsigned, 13013, unsigned, atomicMin(&own->unsigned_word, c))                    \
  ATOMIC(X, max_signed, 13013, int, atomicMax(&own->int_word, (int)c))                           \
  ATOMIC(X, max_wide, 13000 + 0x80000123LL, wide, atomicMax(&own->wide_word, (wide)c))           \
  ATOMIC(X, increment, 13000, unsigned, atomicInc(&own->unsigned_word, b % 100))                 \
  ATOMIC(X, decrement, 13003, unsigned, atomicDec(&own->unsigned_word, b % 100))                 \
  ATOMIC(X, exchange, 13003, float, atomicExch(&own->float_word, (float)(b % 99)))               \
  ATOMIC(X, compare_swap, 13003, unsigned, atomicCAS(&own->unsigned_word, a % 100 + (c & 4), b))

#define CASES(X) COLLECTIVES(X) BARRIERS(X) INTRINSICS(X) ATOMICS(X)
#define NUMBER(name, expected, expression) CASE_##name,
enum { CASES(NUMBER) CASE_COUNT };

typedef struct words {
  unsigned unsigned_word;
  int int_word;
  wide wide_word;
  float float_word;
  double double_word;
} words;

typedef struct outcome {
  wide digests[CASE_COUNT];
  long long probed[CASE_COUNT];
  words own[BLOCKS * THREADS];
} outcome;

static __device__ unsigned mix(unsigned x) {
  x = (x ^ x >> 16) * 0x7feb352dU;
  x = (x ^ x >> 15) * 0x846ca68bU;
  return x ^ x >> 16;
}

static __device__ __noinline__ void record(outcome *out, int number, unsigned round, long long result) {
  unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  if (!round && thread == PROBED_LANE) out->probed[number] = result;
  atomicAdd(&out->digests[number], ((wide)result + 1) * (2 * (wide)mix(thread * ROUNDS + round) + 1));
}

static __global__ void __launch_bounds__(THREADS) evaluate(outcome *out, unsigned round) {
  const unsigned whole = 0xffffffff;
  unsigned lane = threadIdx.x % 32;
  unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned of_warp = mix(thread / 32 * ROUNDS + round);
  unsigned a = round ? mix(thread + of_warp) : lane;
  unsigned b = round ? mix(round % 2 ? a : of_warp) : 3;
  unsigned c = round ? mix(b + 1) : 0x80000123;
  int width = round ? 1 << of_warp % 6 : 8;
  /* The two sides of a random split each have their own mask. */
  unsigned mask = !round ? whole : of_warp >> lane & 1 ? of_warp : ~of_warp;
  int flag = 0;
  long long old = 0;
  words *own = &out->own[thread];
#define EVALUATE(name, expected, expression) record(out, CASE_##name, round, (long long)(expression));
  CASES(EVALUATE)
}

/* Reverses each block through static shared memory, and then sums it through dynamic. */
static __global__ void share(unsigned *sums) {
  __shared__ unsigned reversed[THREADS];
  WH_DYNAMIC_SHARED(unsigned, partial);
  reversed[THREADS - 1 - threadIdx.x] = blockIdx.x * 1000 + threadIdx.x;
  if (threadIdx.x == 0) *partial = 0;
  __syncthreads();
  atomicAdd(partial, reversed[threadIdx.x] * threadIdx.x);
  __threadfence_block();
  __syncthreads();
  if (threadIdx.x == 0) sums[blockIdx.x] = *partial;
}

static int failures;

static void expect(const char *name, long long found, long long expected) {
  if (found == expected) return;
  fprintf(stderr, "%s is %#llx, not %#llx\n", name, (wide)found, (wide)expected);
  failures++;
}

static void check_case(const outcome *out, int number, const char *name, long long expected) {
  if (!out->digests[number] && strncmp(name, "reduce", 6) == 0) return; /* before sm_80 */
  expect(name, out->probed[number], expected);
  printf("%s %016llx\n", name, out->digests[number]);
}

int main(void) {
  static outcome out;
  outcome *on_device = NULL;
  expect("cudaMalloc", cudaMalloc(&on_device, sizeof out), cudaSuccess);
  expect("cudaMemset", cudaMemset(on_device, 0, sizeof out), cudaSuccess);
  for (unsigned round = 0; round < ROUNDS; round++) WH_LAUNCH(evaluate, BLOCKS, THREADS, on_device, round);
  expect("cudaMemcpy", cudaMemcpy(&out, on_device, sizeof out, cudaMemcpyDeviceToHost), cudaSuccess);
  expect("cudaFree", cudaFree(on_device), cudaSuccess);
#define CHECK(name, expected, expression) check_case(&out, CASE_##name, #name, (long long)(expected));
  CASES(CHECK)

  enum { SHARERS = 200 };
  unsigned *sums = NULL;
  expect("cudaMallocManaged", cudaMallocManaged(&sums, SHARERS * sizeof *sums), cudaSuccess);
  WH_LAUNCH_SHARED(share, SHARERS, THREADS, sizeof(unsigned), sums);
  for (unsigned block = 0; sums && block < SHARERS; block++) {
    unsigned sum = 0;
    for (unsigned n = 0; n < THREADS; n++) sum += (block * 1000 + THREADS - 1 - n) * n;
    expect("a block's sum", sums[block], sum);
  }
  expect("cudaFree", cudaFree(sums), cudaSuccess);
  expect("cudaGetLastError", cudaGetLastError(), cudaSuccess);
  return failures != 0;
}
