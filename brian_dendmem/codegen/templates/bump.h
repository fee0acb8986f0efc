// Readouts of a bump in one window of one trial. bump.py defines them, and does the same in NumPy.

// The sum of the k highest rates among m neurons from `first`, for k up to 16. It hardly branches
// on the rates, as noise would make the processor guess wrong.
DENDMEM_INLINE double dendmem_few_highest(const double* v, int n, int first, int m, int k) {
    const int lanes = 16, blocks = (m < n - first ? m : n - first) / lanes;
    // The least of 16 interleaved maxima lies under the 16 highest rates, close under a bump's.
    double most[lanes] = {}, top[lanes] = {}, found[4 * lanes], total = 0;
    for (int j = first; j < first + blocks * lanes; j += lanes)
        DENDMEM_ROLLED for (int l = 0; l < lanes; l++) most[l] = v[j + l] > most[l] ? v[j + l] : most[l];
    double bound = most[0];
    for (int l = 1; l < lanes; l++) bound = most[l] < bound ? most[l] : bound;
    bound = bound > 0 ? bound : 1e-300;
    for (int j = first, count = 0; j < first + m; j += lanes) {
        if (j < first + blocks * lanes) {
            int64_t reaching = 0;
            DENDMEM_ROLLED for (int l = 0; l < lanes; l++) reaching += v[j + l] >= bound;
            if (reaching) DENDMEM_UNROLL for (int l = 0; l < lanes; l++) count += (found[count] = v[j + l]) >= bound;
        } else {
            for (int l = j; l < j + lanes && l < first + m; l++) count += (found[count] = v[l < n ? l : l - n]) >= bound;
        }
        if (count <= 3 * lanes && j + lanes < first + m) continue;
        while (count) {  // `top` stays sorted, with the highest first
            const double rate = found[--count];
            DENDMEM_UNROLL for (int l = lanes - 1; l >= 0; l--) {
                if (l >= k) continue;
                const double capped = l && top[l - 1] < rate ? top[l - 1] : rate;
                top[l] = top[l] > capped ? top[l] : capped;
            }
        }
    }
    DENDMEM_UNROLL for (int l = 0; l < lanes; l++) total += top[l];
    return total;
}

// The same for any k. `top` has room for k values, and is a heap with the least first.
DENDMEM_INLINE double dendmem_many_highest(const double* v, int n, int first, int m, int k, double* top) {
    double total = 0;
    for (int l = 0; l < k; l++) top[l] = 0;
    for (int j = first; j < first + m; j++) {
        const double rate = v[j < n ? j : j - n];
        if (rate <= top[0]) continue;
        int l = 0;
        for (int child = 1; child < k; l = child, child = 2 * l + 1) {
            child += child + 1 < k && top[child + 1] < top[child];
            if (top[child] >= rate) break;
            top[l] = top[child];
        }
        top[l] = rate;
    }
    for (int l = 0; l < k; l++) total += top[l];
    return total;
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
    int32_t any_up = 0;
    for (int j = 0; j < m; j++) any_up |= n_up[at(j)];
    const auto ups_cluster = [&]() {
        const DendmemMoments ups = dendmem_moments(
            m, cosine, sine, [&](int j) { return (double)n_up[at(j)]; }, stretched);
        return ups.power() > {{bump.RAYLEIGH}} * ups.squares[0] && 4 * ups.power() > ups.sum[0] * ups.sum[0];
    };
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
    if (!(any_up && amplitude > 0 && (*strength > {{bump.STRONG}}
          || rates.power() > {{bump.RAYLEIGH}} * rates.squares[0] || ups_cluster()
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
    *amplitude = (k <= 16 ? dendmem_few_highest(v, n, first, m, k) : dendmem_many_highest(v, n, first, m, k, scratch))
                 / (k < m ? k : m);
    if (m == n) {
        const auto same = [](int j) { return j; };
        dendmem_bump_in(n, n, v, n_up, cosine, sine, floor, *amplitude, same, same, location, strength, width, norm);
    } else {
        dendmem_bump_in(n, m, v, n_up, cosine, sine, floor, *amplitude,
                        [=](int j) { return first + j < n ? first + j : first + j - n; },
                        [=](int j) { return (int)((int64_t)j * n / m); }, location, strength, width, norm);
    }
}
