// What the spiking cell's step calls. Each keeps the precision of its arguments.
template <class T> DENDMEM_INLINE T dendmem_square(T x) { return x * x; }
template <class T> DENDMEM_INLINE T dendmem_gate_slope(T gate) { return dendmem_fma(gate, gate, -gate); }
template <class T, class U> DENDMEM_INLINE auto dendmem_larger(T a, U b) -> decltype(a + b) {
    const decltype(a + b) x = a, y = b;
    return x > y ? x : y;
}
template <class T, class U, class V> DENDMEM_INLINE auto dendmem_multiply_add(T a, U b, V c) -> decltype(a * b + c + 0.0f) {
    using Widest = decltype(a * b + c + 0.0f);
    return dendmem_fma(Widest(a), Widest(b), Widest(c));
}

// 1 / (1 + c 2**y) in single precision, to 1e-6 of its value. It takes |y| to be at most 120, so
// that c may be 0. Between whole powers, 2**f is the best ratio of quadratics, high / low.
DENDMEM_INLINE float dendmem_gate2(float c, float y) {
    const int32_t top = 0x42F00000, below_top = dendmem_bits<int32_t>(y) < top ? dendmem_bits<int32_t>(y) : top;
    const uint32_t bottom = 0xC2F00000, within = (uint32_t)below_top < bottom ? below_top : bottom;
    const float x = dendmem_bits<float>(within), round = 12582912.0f + 127, shifted = x + round;
    const float f = x - (shifted - round), even = dendmem_fma(f, f, 25.0391067f);
    const float high = dendmem_fma(f, 8.67783884f, even), low = dendmem_fma(f, -8.67783884f, even);
    return low / dendmem_fma(high, c * dendmem_bits<float>(dendmem_bits<uint32_t>(shifted) << 23), low);
}

// A loop over the dendrites gathers these, where NumPy reduces along an axis.
#define dendmem_worst dendmem_larger
#define dendmem_summed(total, x) ((total) + (x))

// A decay ends at zero, as some processors are slow at denormal numbers.
DENDMEM_INLINE float dendmem_flushed(float x) { return fabsf(x) < 1e-25f ? 0.0f : x; }
DENDMEM_INLINE double dendmem_flushed(double x) { return fabs(x) < 1e-250 ? 0.0 : x; }

// (exp(z) - 1) / z, with exp(z) as 1 over the cubic Taylor series of exp(-z). That is right to
// third order, and within 0.025 of exp(z) for any z < 0, however stiff the equation.
template <class T> DENDMEM_INLINE T dendmem_relaxed(T z) {
    const T p = dendmem_fma(z, dendmem_fma(z, T(1) / 6, T(-1) / 2), T(1));
    return p / dendmem_fma(-z, p, T(1));
}
DENDMEM_INLINE double dendmem_relaxed(int z) { return dendmem_relaxed((double)z); }

// (exp(z) - 1) / z.
DENDMEM_INLINE double dendmem_mean_growth(double z) {
    return fabs(z) < 1e-3 ? dendmem_relaxed(z) : (dendmem_exp(z) - 1) / z;
}

// A Poisson train's next interval, in periods, drawn at this tick of its clock.
DENDMEM_INLINE double dendmem_interval(int64_t key, int64_t stream, double tick) {
    return -log(dendmem_uniform((uint64_t)key + ((uint64_t)tick >> 32), stream, (uint64_t)tick));
}

// One step's noise for `count` cells in rings of `size`; zero in a ring whose sigma is, unless `always`.
DENDMEM_INLINE void dendmem_ring_normals(
    float* z, const double* sigma, int always, int count, int size, const int64_t* key, int64_t salt, uint32_t step) {
    if (size == 1) return dendmem_cell_normals(z, sigma, always, count, key, salt, step);
    int64_t noisy = always;
    for (int j = 0; j < size; j++) noisy |= dendmem_bits<int64_t>(sigma[j]);
    if (noisy) dendmem_normals(z, 0, size, (uint64_t)*key + salt, step);
    else memset(z, 0, size * sizeof *z);
}
