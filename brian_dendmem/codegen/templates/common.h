// Compiler settings for the code that follows, whatever flags the build was given. Arithmetic
// stays in its written order, so a trial's result does not depend on its place in a batch.
#include <math.h>
#include <stdint.h>
#include <string.h>
#if defined(__CUDACC__)
#define DENDMEM_ANYWHERE __host__ __device__
#define DENDMEM_INLINE static __host__ __device__ inline
#define DENDMEM_UNROLL _Pragma("unroll")
#define DENDMEM_INDEPENDENT
#elif defined(__clang__)
#pragma clang fp reassociate(off) contract(off)
#define DENDMEM_INLINE static inline __attribute__((always_inline))
#define DENDMEM_IN_PLACE __attribute__((always_inline))
#define DENDMEM_UNROLL _Pragma("unroll")
#define DENDMEM_INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#elif defined(__GNUC__)
#pragma GCC optimize("no-unsafe-math-optimizations", "no-trapping-math", "no-math-errno", "fp-contract=off")
#if defined(__AVX512F__)
#pragma GCC target("prefer-vector-width=512")
#endif
#define DENDMEM_INLINE static inline __attribute__((always_inline))
#define DENDMEM_IN_PLACE __attribute__((always_inline))
#define DENDMEM_UNROLL _Pragma("GCC unroll 20")
#define DENDMEM_INDEPENDENT _Pragma("GCC ivdep")
#define DENDMEM_APART __attribute__((noinline))
#define DENDMEM_FORGET asm volatile("" ::: "memory");  // keeps loads from moving out of a loop
#define DENDMEM_ROLLED _Pragma("GCC unroll 1")  // unrolling first would defeat the vectoriser
#else
#define DENDMEM_INLINE static inline
#define DENDMEM_UNROLL
#define DENDMEM_INDEPENDENT
#endif
#ifndef DENDMEM_IN_PLACE
#define DENDMEM_IN_PLACE
#endif
#ifndef DENDMEM_ANYWHERE
#define DENDMEM_ANYWHERE
#endif
#ifndef DENDMEM_ROLLED
#define DENDMEM_ROLLED
#define DENDMEM_FORGET
#define DENDMEM_APART
#endif

template <class To, class From> DENDMEM_INLINE To dendmem_bits(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

DENDMEM_INLINE double dendmem_between(double x, double low, double high) {
    x = x < low ? low : x;
    return x > high ? high : x;
}

// A choice without Brian2's boolean variables, which would stop a loop from vectorising.
DENDMEM_INLINE double dendmem_where(double test, double above_zero, double otherwise) {
    return test > 0 ? above_zero : otherwise;
}
