// An exp that vectorises, where the C library's does not. It saturates, and gives NaN only for NaN.
// Its clamps are written so that GCC makes no branches of them.
#if defined(FP_FAST_FMA) || defined(__CUDACC__)
DENDMEM_INLINE double dendmem_fma(double a, double b, double c) { return fma(a, b, c); }
DENDMEM_INLINE float dendmem_fma(float a, float b, float c) { return fmaf(a, b, c); }
#else
template <class T> DENDMEM_INLINE T dendmem_fma(T a, T b, T c) { return a * b + c; }
#endif

// Its relative error is below 1e-14. Results under 3.2e-308 are flushed to 0.
DENDMEM_INLINE double dendmem_exp(double x) {
    // The low bits get the biased exponent of half the power, as the whole may overflow too soon.
    const double round = 6755399441055744.0 + 1022;
    const double y = -708.4 > x ? -708.4 : x, shifted = dendmem_fma(y, 1.4426950408889634, round);
    const double k = round - shifted;
    const double f = dendmem_fma(k, 1.9082149292705877e-10, dendmem_fma(k, 0.6931471803691238, y));
    double term = 2.0 / 39916800, p = term;  // twice Taylor's series, from the 11th power down
    DENDMEM_UNROLL for (int power = 11; power > 0; power--) p = dendmem_fma(p, f, term *= power);
    const double value = p * dendmem_bits<double>(dendmem_bits<uint64_t>(shifted) << 52);
    return x > 710 ? INFINITY : value;
}
