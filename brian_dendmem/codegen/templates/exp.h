// An exp that vectorises. Its relative error is below 3e-9 for |x| <= 700. Below that range it
// gives at most 1e-304; above it, and for NaN, it gives NaN, so that a run fails loudly.
#if defined(FP_FAST_FMA) || defined(__CUDACC__)
#define DENDMEM_FMA(a, b, c) fma(a, b, c)
#else
#define DENDMEM_FMA(a, b, c) ((a) * (b) + (c))
#endif

DENDMEM_INLINE double dendmem_exp(double x) {
    const double round = 6755399441055744.0 + 1023;  // leaves the biased exponent in the low bits
    const double y = (x < -700 ? -700 : x) * 1.4426950408889634;
    const double shifted = y + round;
    const double f = y - (shifted - round);
    double p = 0.00015461444724808513;  // Chebyshev interpolant of 2**f for |f| <= 1/2
    p = DENDMEM_FMA(p, f, 0.0013400428177711937);
    p = DENDMEM_FMA(p, f, 0.00961805667843204);
    p = DENDMEM_FMA(p, f, 0.05550327226669895);
    p = DENDMEM_FMA(p, f, 0.24022650922289554);
    p = DENDMEM_FMA(p, f, 0.6931472067028329);
    p = DENDMEM_FMA(p, f, 1.0);
    return x <= 700 ? p * dendmem_bits<double>(dendmem_bits<uint64_t>(shifted) << 52) : NAN;
}
