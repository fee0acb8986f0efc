// Two functions that vectorise, where the C library's exp does not. Both saturate, and give NaN
// only for NaN. Their clamps are written so that GCC makes no branches of them.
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

// 1 / (1 + c exp(x)) in single precision, for c >= 0. Its relative error is below 5e-7 + 1.5e-7 |x|:
// under 4e-6 for the paper's channels from -200 to 100 mV. Past |x| = 88 it takes exp(x) to be 0 or
// 1.7e38, which is finite so that c may be 0.
DENDMEM_INLINE float dendmem_gate(float c, float x) {
    // Chebyshev interpolant of 2**f for |f| <= 1/2, highest power first.
    const float a[6] = {0.00133908634f, 0.00967603192f, 0.0555035711f, 0.240221075f, 0.693147188f, 1.00000008f};
    const float round = 12582912.0f + 127, y = fabsf(x) > 88 ? copysignf(88, x) : x;
    const float shifted = dendmem_fma(y, 1.44269504f, round);
    const float f = dendmem_fma(y, 1.44269504f, round - shifted), f2 = f * f;
    const float high = dendmem_fma(dendmem_fma(a[0], f, a[1]), f2, dendmem_fma(a[2], f, a[3]));
    const float p = dendmem_fma(high, f2, dendmem_fma(a[4], f, a[5]));
    const float power = dendmem_bits<float>(dendmem_bits<uint32_t>(shifted) << 23);
    return 1 / dendmem_fma(p, c * power, 1.0f);
}
