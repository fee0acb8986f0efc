// Readouts of a bump in one window of one trial. bump.py defines them, and does the same in NumPy.

// Each sum is kept in lanes: eight on any processor, or one in each thread of a warp. The warp's
// threads all run the code below, and so share out its sums. `add` takes a lane and a term's number.
#ifdef __CUDACC__
#define DENDMEM_ON_DEVICE __device__
#define DENDMEM_READOUT static __device__ inline
#define DENDMEM_LANES 1
template <class Add> DENDMEM_READOUT void dendmem_in_lanes(int m, Add add) {
    for (int j = threadIdx.x; j < m; j += 32) add(0, j);
}
template <class T> DENDMEM_READOUT T dendmem_lanes_total(const T* lanes) {
    T total = lanes[0];
    DENDMEM_UNROLL for (int other = 16; other; other /= 2) total += __shfl_xor_sync(~0u, total, other);
    return total;
}

// The sum of the k highest rates among m neurons from `first`. Numbers that sort as the rates do
// give the k-th highest bit by bit, each for one count.
DENDMEM_READOUT double dendmem_highest(const double* v, int n, int first, int m, int k, double*) {
    const auto rate = [=](int j) { return v[first + j < n ? first + j : first + j - n]; };
    const auto rank = [](double x) { const int64_t bits = dendmem_bits<int64_t>(x); return (uint64_t)(bits ^ (bits >> 63 | INT64_MIN)); };
    uint64_t least = 0;
    for (int bit = 63, reaching = m; bit >= 0 && reaching != k; bit--) {
        const uint64_t tried = least | (uint64_t)1 << bit;
        int count = 0;
        dendmem_in_lanes(m, [&](int, int j) { count += rank(rate(j)) >= tried; });
        if ((count = dendmem_lanes_total(&count)) >= k) least = tried, reaching = count;
    }
    double total = 0;
    int above = 0;
    dendmem_in_lanes(m, [&](int, int j) { if (rank(rate(j)) > least) total += rate(j), above++; });
    const int tied = k - dendmem_lanes_total(&above);
    const double at_least = dendmem_bits<double>(least >> 63 ? least << 1 >> 1 : ~least);
    return dendmem_lanes_total(&total) + (tied ? tied * at_least : 0);
}
#else
#define DENDMEM_ON_DEVICE
#define DENDMEM_READOUT DENDMEM_INLINE
#define DENDMEM_LANES 8
template <class Add> DENDMEM_READOUT void dendmem_in_lanes(int m, Add add) {
    int j = 0;
    for (; j + 8 <= m; j += 8) DENDMEM_ROLLED for (int l = 0; l < 8; l++) add(l, j + l);
    for (int l = 0; l < m % 8; l++) add(l, j + l);
}
template <class T> DENDMEM_READOUT T dendmem_lanes_total(const T* lanes) {
    T total = lanes[0];
    for (int l = 1; l < 8; l++) total += lanes[l];
    return total;
}

// The sum of the k highest rates among m neurons from `first`, for k up to 16. It hardly branches
// on the rates, as noise would make the processor guess wrong. It is NaN where the k highest
// may include negative rates, which it passes over.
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
    int64_t negative = 0;
    if (!(top[k - 1] > 0)) {
        for (int j = first; j < first + m && j < n; j++) negative += v[j] < 0;
        for (int j = 0; j < first + m - n; j++) negative += v[j] < 0;
    }
    return negative ? NAN : total;
}

// The same for any rates, and any k up to m. `top` has room for k values, and is a heap with the least first.
DENDMEM_INLINE double dendmem_many_highest(const double* v, int n, int first, int m, int k, double* top) {
    double total = 0;
    for (int l = 0; l < k; l++) top[l] = -INFINITY;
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

DENDMEM_READOUT double dendmem_highest(const double* v, int n, int first, int m, int k, double* scratch) {
    const double total = k <= 16 ? dendmem_few_highest(v, n, first, m, k) : NAN;
    return total >= 0 ? total : dendmem_many_highest(v, n, first, m, k, scratch);
}
#endif

DENDMEM_READOUT double dendmem_amplitude(const double* v, int n, int first, int m, int k, double* scratch) {
    const int count = k < m ? k : m;
    return dendmem_highest(v, n, first, m, count, scratch) / count;
}

// For x = max(value, 0): the sums of x and x^2, and |sum x exp(i angle)|^2. `whole` sums value^2.
struct DendmemMoments { double sum, squares, power, whole; };

template <class Value, class Angle>
DENDMEM_READOUT DendmemMoments dendmem_moments(int m, const double* cosine, const double* sine, Value value, Angle angle) {
    double sum[DENDMEM_LANES] = {}, squares[DENDMEM_LANES] = {}, whole[DENDMEM_LANES] = {};
    double c[DENDMEM_LANES] = {}, s[DENDMEM_LANES] = {};
    dendmem_in_lanes(m, [&](int l, int j) DENDMEM_IN_PLACE {
        const double own = value(j), x = own > 0 ? own : 0;
        whole[l] += own * own;
        sum[l] += x; squares[l] += x * x; c[l] += x * cosine[angle(j)]; s[l] += x * sine[angle(j)];
    });
    const double x = dendmem_lanes_total(c), y = dendmem_lanes_total(s);
    return {dendmem_lanes_total(sum), dendmem_lanes_total(squares), x * x + y * y, dendmem_lanes_total(whole)};
}

// What a readout is given of a ring.
struct DendmemRing {
    int n, k, least;  // top_count and shortest_run
    const double* v;
    const int32_t* n_up;
    const double *cosine, *sine;
    double floor, *scratch;
};

// The location and width of m neurons, of which `at` gives the j-th.
template <class At>
DENDMEM_READOUT void dendmem_place(const DendmemRing ring, int m, At at, double amplitude, double* location, double* width) {
    const double *v = ring.v, floor = ring.floor;
    double c[DENDMEM_LANES] = {}, s[DENDMEM_LANES] = {};
    int64_t above[DENDMEM_LANES] = {};
    const auto add = [&](int l, int j, double mass) DENDMEM_IN_PLACE {
        c[l] += mass * ring.cosine[j], s[l] += mass * ring.sine[j], above[l] += v[j] > amplitude / 2;
    };
    if (amplitude > floor)
        dendmem_in_lanes(m, [&](int l, int j) DENDMEM_IN_PLACE { add(l, at(j), v[at(j)] > floor ? v[at(j)] - floor : 0); });
    else
        dendmem_in_lanes(m, [&](int l, int j) DENDMEM_IN_PLACE { add(l, at(j), ring.n_up[at(j)]); });
    const double degrees = atan2(dendmem_lanes_total(s), dendmem_lanes_total(c)) * 57.29577951308232;
    *location = degrees < -{{bump.WRAP}} ? degrees + 360 : degrees > 0 ? degrees : 0;
    *width = dendmem_lanes_total(above) * 360.0 / ring.n;
}

// No fewer than the memories. A run or a gap of `least` neurons holds a multiple of `least`, so
// few neurons need a look.
template <class Count>
DENDMEM_READOUT int dendmem_most_memories(int m, int least, bool is_circle, int32_t base, Count n_up) {
    const auto raised = [&](int j) { return n_up(j) > base; };
    int found = 0;
    bool from_zero = false;
    for (int j = 0; j < m; j += least) {
        while (j + 4 * least < m && !(n_up(j) | n_up(j + least) | n_up(j + 2 * least) | n_up(j + 3 * least)))
            j += 4 * least;
        if (!raised(j)) continue;
        int length = 1;
        for (int l = j + 1; length < least && (l < m || is_circle) && raised(l < m ? l : l - m); l++) length++;
        for (int l = j - 1; length < least && (l >= 0 || is_circle) && raised(l < 0 ? l + m : l); l--) length++;
        if (length < least) continue;
        from_zero |= j == 0;
        while (j < m && raised(j)) j += least;
        found += !(is_circle && from_zero && found && j >= m);
    }
    return found;
}

// Counts the memories of a window. If there are several, it reads the strongest.
static DENDMEM_ON_DEVICE DENDMEM_APART int dendmem_memories(
    const DendmemRing ring, int first, int m, int32_t base, double* location, double* width) {
    const int n = ring.n, least = ring.least;
    int origin = first;
    const auto at = [&](int j) { return origin + j < n ? origin + j : origin + j - n; };
    const auto run_end = [&](int j, bool raised) {
        while (j < m && (ring.n_up[at(j)] > base) == raised) j++;
        return j;
    };
    if (m == n) {  // start in a gap, so that no memory is cut in two
        int gap = run_end(0, true);
        while (gap < m && run_end(gap, false) - gap < least) gap = run_end(run_end(gap, false), true);
        if (gap == m) return 0;
        origin = gap;
    }
    int runs[2][2] = {}, neurons[2][2] = {};  // by whether they are raised, and whether they are long
    for (int j = 0, end; j < m; j = end) {
        const bool raised = ring.n_up[at(j)] > base;
        end = run_end(j, raised);
        runs[raised][end - j >= least]++, neurons[raised][end - j >= least] += end - j;
    }
    const bool is_dense = runs[0][0] >= {{bump.HOLES}} && runs[0][0] > runs[0][1];
    const double stray = neurons[1][0] + is_dense * neurons[1][1], strays = runs[1][0] + is_dense * runs[1][1];
    const double one_more = fmax(stray / (neurons[0][0] + neurons[0][1] + stray), (stray - strays) / (stray + 4 * least));

    int count = 0, from = -1, to = 0, best_from = 0, best_to = 0;
    double highest = 0;
    for (int j = run_end(0, false); j < m;) {
        const int end = run_end(j, true);
        if (end - j >= least && m * pow(one_more, (double)(end - j)) < {{bump.CHANCE}}) from = from < 0 ? j : from, to = end;
        j = run_end(end, false);
        if (from < 0 || (j < m && j - end < least)) continue;
        const double height = dendmem_amplitude(ring.v, n, at(from), to - from, ring.k, ring.scratch);
        int firing = 0;
        for (int l = from; l < to; l++) firing += ring.v[at(l)] > height / 2;
        if (height > 0 && firing >= least) {
            count++;
            if (height * (1 - {{bump.TIE}}) > highest) highest = height, best_from = from, best_to = to;
        }
        from = -1;
    }
    if (count > 1) dendmem_place(ring, best_to - best_from, [&](int j) { return at(best_from + j); }, highest, location, width);
    return count;
}

// `at` gives the window's j-th neuron, and `stretched` its angle with the window as a full circle.
template <class At, class Stretched>
DENDMEM_READOUT void dendmem_bump_in(
    const DendmemRing ring, int m, double amplitude, At at, Stretched stretched,
    double* location, double* strength, double* width, double* norm, double* bumps) {
    const double *v = ring.v, *cosine = ring.cosine, *sine = ring.sine;
    const int32_t* n_up = ring.n_up;
    const DendmemMoments rates = dendmem_moments(
        m, cosine, sine, [&](int j) { return v[at(j)]; }, stretched);
    *strength = rates.sum > 0 ? sqrt(rates.power) / rates.sum : 0;
    *norm = sqrt(rates.whole);
    *location = *width = NAN;
    *bumps = 0;
    int32_t base = n_up[at(0)] < n_up[at(m / 2)] ? n_up[at(0)] : n_up[at(m / 2)];
    for (int j = 1; j < m && base; j++) base = n_up[at(j)] < base ? n_up[at(j)] : base;
    const int most = dendmem_most_memories(m, ring.least, m == ring.n, base, [&](int j) { return n_up[at(j)]; });
    int32_t ups[DENDMEM_LANES] = {};
    if (!most) dendmem_in_lanes(m, [&](int l, int j) DENDMEM_IN_PLACE { ups[l] |= n_up[at(j)]; });
    if (!most && !dendmem_lanes_total(ups)) return;
    if (most > 1) {
        const int count = dendmem_memories(ring, at(0), m, base, location, width);
        if (count > 1) {
            *bumps = count;
            return;
        }
    }
    const auto ups_cluster = [&]() {
        const DendmemMoments ups = dendmem_moments(
            m, cosine, sine, [&](int j) { return (double)n_up[at(j)]; }, stretched);
        return ups.power > {{bump.RAYLEIGH}} * ups.squares && 4 * ups.power > ups.sum * ups.sum;
    };
    const auto roughness = [&]() {
        double total[DENDMEM_LANES] = {};
        dendmem_in_lanes(m - 1, [&](int l, int j) {
            const double step = (v[at(j + 1)] > 0 ? v[at(j + 1)] : 0) - (v[at(j)] > 0 ? v[at(j)] : 0);
            total[l] += step * step;
        });
        return dendmem_lanes_total(total);
    };
    if (!(amplitude > 0 && (*strength > {{bump.STRONG}}
          || rates.power > {{bump.RAYLEIGH}} * rates.squares || ups_cluster()
          || (*strength > {{bump.FAINT}} && rates.power > {{bump.RAYLEIGH}} * roughness()))))
        return;
    *bumps = 1;
    dendmem_place(ring, m, at, amplitude, location, width);
}

static DENDMEM_ON_DEVICE inline void dendmem_bump(
    int n, int first, int m, int k, double floor, const double* v, const int32_t* n_up,
    const double* cosine, const double* sine, double* scratch,
    double* amplitude, double* location, double* strength, double* width, double* norm, double* bumps, int least) {
    const DendmemRing ring = {n, k, least, v, n_up, cosine, sine, floor, scratch};
    *amplitude = dendmem_amplitude(v, n, first, m, k, scratch);
    if (m == n) {
        const auto same = [](int j) { return j; };
        dendmem_bump_in(ring, n, *amplitude, same, same, location, strength, width, norm, bumps);
    } else {
        dendmem_bump_in(ring, m, *amplitude, [=](int j) { return first + j < n ? first + j : first + j - n; },
                        [=](int j) { return (int)((int64_t)j * n / m); }, location, strength, width, norm, bumps);
    }
}
