/* Our OpenMP flags include this in every file. They carry a copy of one LLVM's device runtime, which no other
 * compiler can use. */
#if !defined(__clang__) || __clang_major__ != 19
#error "warpheap-openmp works only with clang 19"
#endif
