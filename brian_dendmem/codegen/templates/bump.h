// Readouts of a bump in one window of one trial. bump.py defines them, and does the same in NumPy.

// The mean of the k highest rates among m neurons from `first`. `top` has room for k values.
static DENDMEM_ANYWHERE inline double dendmem_top_mean(const double* v, int n, int first, int m, int k, double* top) {
    // The least of k or more interleaved maxima lies under the k highest rates, close under a bump's.
    const int lanes = 16, unwrapped = m < n - first ? m : n - first;
    double bound = 0, total = 0;
    if (k <= lanes && unwrapped >= lanes) {
        double most[lanes] = {};
        for (int j = first; j + lanes <= first + unwrapped; j += lanes)
            DENDMEM_ROLLED for (int l = 0; l < lanes; l++) most[l] = v[j + l] > most[l] ? v[j + l] : most[l];
        bound = most[0];
        for (int l = 1; l < lanes; l++) bound = most[l] < bound ? most[l] : bound;
    }
    for (int l = 0; l < k; l++) top[l] = 0;
    const auto offer = [&](double rate) {  // `top` is a heap, with the least first
        if (rate < bound || rate <= top[0]) return;
        int l = 0;
        for (int child = 1; child < k; l = child, child = 2 * l + 1) {
            child += child + 1 < k && top[child + 1] < top[child];
            if (top[child] >= rate) break;
            top[l] = top[child];
        }
        top[l] = rate;
    };
    int j = first;
    for (; j + lanes <= first + unwrapped; j += lanes) {
        int64_t reaching = 0;
        DENDMEM_ROLLED for (int l = 0; l < lanes; l++) reaching += v[j + l] >= bound;
        for (int l = 0; reaching && l < lanes; l++) offer(v[j + l]);
    }
    for (; j < first + m; j++) offer(v[j < n ? j : j - n]);
    for (int l = 0; l < k; l++) total += top[l];
    return total / k;
}

// Sums of x, x^2, x cos and x sin, in eight lanes whatever the vector width.
struct DendmemMoments {
    double sum[8], squares[8], c[8], s[8];
    DENDMEM_ANYWHERE inline void add(int l, double x, double cosine, double sine) {
        sum[l] += x; squares[l] += x * x; c[l] += x * cosine; s[l] += x * sine;
    }
    DENDMEM_ANYWHERE inline void close() {
        for (int l = 1; l < 8; l++) { sum[0] += sum[l]; squares[0] += squares[l]; c[0] += c[l]; s[0] += s[l]; }
    }
    DENDMEM_ANYWHERE inline double power() const { return c[0] * c[0] + s[0] * s[0]; }
};

template <class Value, class Angle>
DENDMEM_INLINE DendmemMoments dendmem_moments(int m, const double* cosine, const double* sine, Value value, Angle angle) {
    DendmemMoments moments = {};
    int j = 0;
    for (; j + 8 <= m; j += 8)
        DENDMEM_ROLLED for (int l = 0; l < 8; l++) moments.add(l, value(j + l), cosine[angle(j + l)], sine[angle(j + l)]);
    for (; j < m; j++) moments.add(j % 8, value(j), cosine[angle(j)], sine[angle(j)]);
    moments.close();
    return moments;
}

// `at` gives the window's j-th neuron, and `stretched` its angle with the window as a full circle.
template <class At, class Stretched>
DENDMEM_INLINE void dendmem_bump_in(
    int n, int m, const double* v, const int32_t* n_up, const double* cosine, const double* sine,
    double floor, double amplitude, At at, Stretched stretched,
    double* location, double* strength, double* width, double* norm) {
    const DendmemMoments rates = dendmem_moments(
        m, cosine, sine, [&](int j) { return v[at(j)] > 0 ? v[at(j)] : 0; }, stretched);
    const DendmemMoments ups = dendmem_moments(
        m, cosine, sine, [&](int j) { return (double)n_up[at(j)]; }, stretched);
    *strength = rates.sum[0] > 0 ? sqrt(rates.power()) / rates.sum[0] : 0;
    *norm = sqrt(rates.squares[0]);
    *location = *width = NAN;
    const auto roughness = [&]() {
        double total = 0;
        for (int j = 1; j < m; j++) {
            const double step = (v[at(j)] > 0 ? v[at(j)] : 0) - (v[at(j - 1)] > 0 ? v[at(j - 1)] : 0);
            total += step * step;
        }
        return total;
    };
    if (!(ups.sum[0] > 0 && amplitude > 0 && (*strength > {{bump.STRONG}}
          || rates.power() > {{bump.RAYLEIGH}} * rates.squares[0]
          || (ups.power() > {{bump.RAYLEIGH}} * ups.squares[0] && 4 * ups.power() > ups.sum[0] * ups.sum[0])
          || (*strength > {{bump.FAINT}} && rates.power() > {{bump.RAYLEIGH}} * roughness()))))
        return;
    const DendmemMoments mass = amplitude > floor
        ? dendmem_moments(m, cosine, sine, [&](int j) { return v[at(j)] > floor ? v[at(j)] - floor : 0; }, at)
        : dendmem_moments(m, cosine, sine, [&](int j) { return (double)n_up[at(j)]; }, at);
    const double degrees = atan2(mass.s[0], mass.c[0]) * 57.29577951308232;
    *location = degrees < -{{bump.WRAP}} ? degrees + 360 : degrees > 0 ? degrees : 0;
    int above = 0;
    for (int j = 0; j < m; j++) above += v[at(j)] > amplitude / 2;
    *width = above * 360.0 / n;
}

static DENDMEM_ANYWHERE inline void dendmem_bump(
    int n, int first, int m, int k, double floor, const double* v, const int32_t* n_up,
    const double* cosine, const double* sine, double* scratch,
    double* amplitude, double* location, double* strength, double* width, double* norm) {
    *amplitude = dendmem_top_mean(v, n, first, m, k < m ? k : m, scratch);
    if (m == n) {
        const auto same = [](int j) { return j; };
        dendmem_bump_in(n, n, v, n_up, cosine, sine, floor, *amplitude, same, same, location, strength, width, norm);
    } else {
        dendmem_bump_in(n, m, v, n_up, cosine, sine, floor, *amplitude,
                        [=](int j) { return first + j < n ? first + j : first + j - n; },
                        [=](int j) { return (int)((int64_t)j * n / m); }, location, strength, width, norm);
    }
}
