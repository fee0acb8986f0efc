// Two functions that vectorise, where the C library's exp does not. Outside its range each gives
// NaN, so that a run fails loudly.
#if defined(FP_FAST_FMA) || defined(__CUDACC__)
DENDMEM_INLINE double dendmem_fma(double a, double b, double c) { return fma(a, b, c); }
DENDMEM_INLINE float dendmem_fma(float a, float b, float c) { return fmaf(a, b, c); }
#else
template <class T> DENDMEM_INLINE T dendmem_fma(T a, T b, T c) { return a * b + c; }
#endif

// For x <= 700, with a relative error below 1e-14. Under -700 it gives exp(-700).
DENDMEM_INLINE double dendmem_exp(double x) {
    const double round = 6755399441055744.0 + 1023;  // leaves the biased exponent in the low bits
    const double y = -700 > x ? -700 : x, shifted = dendmem_fma(y, 1.4426950408889634, round);
    const double k = round - shifted;
    const double f = dendmem_fma(k, 1.9082149292705877e-10, dendmem_fma(k, 0.6931471803691238, y));
    double term = 1.0 / 39916800, p = term;  // Taylor's series, from the 11th power down
    DENDMEM_UNROLL for (int power = 11; power > 0; power--) p = dendmem_fma(p, f, term *= power);
    return p * (x <= 700 ? dendmem_bits<double>(dendmem_bits<uint64_t>(shifted) << 52) : NAN);
}

// 1 / (1 + c exp(x)) in single precision, for c >= 0 and x <= 80. Its relative error is below
// 5e-7 + 1.5e-7 |x|: under 4e-6 for the paper's channels from -200 to 100 mV.
DENDMEM_INLINE float dendmem_gate(float c, float x) {
    // Chebyshev interpolant of 2**f for |f| <= 1/2, highest power first.
    const float a[6] = {0.00133908634f, 0.00967603192f, 0.0555035711f, 0.240221075f, 0.693147188f, 1.00000008f};
    const float round = 12582912.0f + 127, y = -80 > x ? -80 : x;
    const float shifted = dendmem_fma(y, 1.44269504f, round);
    const float f = dendmem_fma(y, 1.44269504f, round - shifted), f2 = f * f;
    const float high = dendmem_fma(dendmem_fma(a[0], f, a[1]), f2, dendmem_fma(a[2], f, a[3]));
    const float p = dendmem_fma(high, f2, dendmem_fma(a[4], f, a[5]));
    const float power = dendmem_bits<float>(dendmem_bits<uint32_t>(shifted) << 23);
    return 1 / dendmem_fma(p, c * (x <= 80 ? power : NAN), 1.0f);
}
