// The dendrite rule (Eqs. 5 and 14). Neuron j's outgoing dendrites are sorted by falling weight,
// and none changes while r[j] stays between low[j] and high[j]. With even thresholds those that
// are up are the first k_up[j]. With uneven ones each has a bit, but the doubt is confined to a
// few: those whose weights lie where the least and the greatest threshold would put the edge.

// A constant, so that an even ring's code holds nothing of the other case.
static const int dendmem_words = {{words}};  // of one neuron's bits; 0 if the thresholds are even

// Its variable, by neuron if it is uneven, and its table as uneven.py lays it out.
struct DendmemThreshold {
    const double *variable, *table;
    enum { MARK, MEAN, FIRST };
};

// What a neuron's words begin with: all dendrites before the first are up, and none from the second.
enum { DENDMEM_FIRST_DOWN, DENDMEM_END_UP, DENDMEM_BITS };

// `seen` holds the thresholds behind the bounds: they can change without any setter knowing.
// Its first is negative where k_up may have been set. Uneven rings go on with the tables' marks,
// and then with the two variables.
enum { DENDMEM_LEAST_ON, DENDMEM_MOST_OFF, DENDMEM_MARKS, DENDMEM_VARIABLES = 4 };

struct DendmemRing {
    int n;
    const int32_t *row, *offset;
    const double *weight, *r;
    int32_t *k_up, *n_up, *words;
    double *low, *high, *seen;
    DendmemThreshold T_up, T_down;
};

DENDMEM_INLINE double dendmem_least(double a, double b) { return b < a ? b : a; }
DENDMEM_INLINE double dendmem_most(double a, double b) { return b > a ? b : a; }

DENDMEM_INLINE void dendmem_count(int32_t* n_up, int change) {
#ifdef __CUDA_ARCH__
    atomicAdd(n_up, change);  // on integers, so the order does not matter
#else
    *n_up += change;
#endif
}

DENDMEM_INLINE bool dendmem_is_woken(const DendmemRing& ring, int64_t j) {
    return (ring.r[j] >= ring.high[j]) | (ring.r[j] <= ring.low[j]);
}

DENDMEM_INLINE uint32_t* dendmem_state(const DendmemRing& ring, int j) {
    return dendmem_words ? (uint32_t*)ring.words + (size_t)j * dendmem_words : nullptr;
}

DENDMEM_INLINE bool dendmem_is_up(const uint32_t* state, int k) {
    return state[DENDMEM_BITS + (k >> 5)] >> (k & 31) & 1;
}

// The threshold of neuron j's k-th dendrite, which lies on neuron i.
DENDMEM_INLINE double dendmem_threshold(const DendmemThreshold& T, int n, int j, int k, int i) {
    if (!dendmem_words) return T.variable[0];
    if (T.table[T.MARK] == 0) return T.variable[i];
    return T.table[T.FIRST + 2 * ((size_t)k * n + j)] * (T.variable[i] / T.table[T.MEAN]);
}

// A weight that, beside the extreme threshold in `seen`, stands for dendrite k and all that a
// search has still before it. Where a neuron's dendrites are alike, the sorting makes it their own.
DENDMEM_INLINE double dendmem_outlook(const DendmemThreshold& T, int n, int j, int k, double w) {
    return T.table[T.MARK] == 0 ? w : T.table[T.FIRST + 2 * ((size_t)k * n + j) + 1];
}

// A dendrite that is down must pass both, which matters where they cross.
DENDMEM_INLINE double dendmem_on_threshold(const DendmemRing& ring, int j, int k, int i) {
    const double T_up = dendmem_threshold(ring.T_up, ring.n, j, k, i);
    return dendmem_words ? dendmem_most(T_up, dendmem_threshold(ring.T_down, ring.n, j, k, i)) : T_up;
}

// Flips neuron j's dendrites, and finds its bounds: the least rate that would turn one on, and the
// greatest that would turn one off. Each search ends where no threshold could tighten its bound,
// which in an even ring is at the first dendrite that stays. Rows end in a zero weight.
static DENDMEM_ANYWHERE inline void dendmem_settle(const DendmemRing& ring, int j) {
    const double* w = ring.weight + ring.row[j];
    const int32_t* offset = ring.offset + ring.row[j];
    const double r = ring.r[j];
    const int n = ring.n, wrap = n - j;
    uint32_t* state = dendmem_state(ring, j);
    int count = ring.k_up[j], first_down = INT32_MAX, end_up = dendmem_words ? state[DENDMEM_END_UP] : 0;
    double high = INFINITY, low = -INFINITY;

    for (int k = dendmem_words ? state[DENDMEM_FIRST_DOWN] : count;; k++) {
        if (w[k] == 0 || (dendmem_words && dendmem_outlook(ring.T_up, n, j, k, w[k]) * high <= ring.seen[DENDMEM_LEAST_ON])) {
            first_down = k < first_down ? k : first_down;
            break;
        }
        if (dendmem_words && dendmem_is_up(state, k)) continue;
        const int i = offset[k] < wrap ? offset[k] + j : offset[k] - wrap;
        const double T = dendmem_on_threshold(ring, j, k, i);
        if (w[k] * r > T) {
            dendmem_count(ring.n_up + i, 1);
            count++;
            if (dendmem_words) state[DENDMEM_BITS + (k >> 5)] |= 1u << (k & 31);
            end_up = k < end_up ? end_up : k + 1;
        } else {
            high = dendmem_least(high, T / w[k]);
            first_down = k < first_down ? k : first_down;
            if (!dendmem_words) break;
        }
    }

    int k = dendmem_words ? end_up : count;
    for (end_up = 0; k-- > 0;) {
        if (dendmem_words && dendmem_outlook(ring.T_down, n, j, k, w[k]) * low >= ring.seen[DENDMEM_MOST_OFF]) break;
        if (dendmem_words && !dendmem_is_up(state, k)) continue;
        const int i = offset[k] < wrap ? offset[k] + j : offset[k] - wrap;
        const double T = dendmem_threshold(ring.T_down, n, j, k, i);
        if (w[k] * r > T) {
            low = dendmem_most(low, T / w[k]);
            end_up = k < end_up ? end_up : k + 1;
            if (!dendmem_words) break;
        } else {
            dendmem_count(ring.n_up + i, -1);
            count--;
            if (dendmem_words) state[DENDMEM_BITS + (k >> 5)] &= ~(1u << (k & 31));
            high = dendmem_least(high, dendmem_on_threshold(ring, j, k, i) / w[k]);
            first_down = k < first_down ? k : first_down;
        }
    }

    ring.k_up[j] = count;
    if (dendmem_words) { state[DENDMEM_FIRST_DOWN] = first_down; state[DENDMEM_END_UP] = end_up; }
    // T/w and w*r > T can disagree by rounding, so the bounds err toward waking the neuron.
    ring.high[j] = high * (1 - 1e-14);
    ring.low[j] = low * (1 + 1e-14) + 1e-300;
}

// Counts neuron j's up dendrites into n_up. A k_up that was set from outside stands for the strongest.
static DENDMEM_ANYWHERE inline void dendmem_recount(const DendmemRing& ring, int j, int32_t* fault) {
    uint32_t* state = dendmem_state(ring, j);
    int held = 0, k = 0, count = 0;
    for (int word = DENDMEM_BITS; word < dendmem_words; word++)
        for (uint32_t bits = state[word]; bits; bits &= bits - 1) held++;
    const bool by_bits = dendmem_words && held == ring.k_up[j];
    for (int word = DENDMEM_BITS; word < dendmem_words && !by_bits; word++) state[word] = 0;
    for (; count < ring.k_up[j] && ring.weight[ring.row[j] + k] > 0; k++) {
        if (by_bits && !dendmem_is_up(state, k)) continue;
        if (dendmem_words) state[DENDMEM_BITS + (k >> 5)] |= 1u << (k & 31);
        dendmem_count(ring.n_up + (ring.offset[ring.row[j] + k] + j) % ring.n, 1);
        count++;
    }
    if (dendmem_words) { state[DENDMEM_FIRST_DOWN] = 0; state[DENDMEM_END_UP] = k; }
    if (count != ring.k_up[j]) { ring.k_up[j] = count; *fault = 2; }
}

// Whether the thresholds have changed, as far as every `stride`-th neuron from `first` tells.
DENDMEM_INLINE bool dendmem_is_stale(const DendmemRing& ring, int first, int stride) {
    const double *seen = ring.seen, *T_up = ring.T_up.variable, *T_down = ring.T_down.variable;
    if (!dendmem_words) return seen[0] != T_up[0] || seen[1] != T_down[0];
    int64_t differs = seen[0] < 0 || seen[DENDMEM_MARKS] != ring.T_up.table[0]
                      || seen[DENDMEM_MARKS + 1] != ring.T_down.table[0];
    seen += DENDMEM_VARIABLES;
    for (int i = first; i < ring.n; i += stride)
        differs |= (dendmem_bits<int64_t>(seen[i]) ^ dendmem_bits<int64_t>(T_up[i]))
                   | (dendmem_bits<int64_t>(seen[ring.n + i]) ^ dendmem_bits<int64_t>(T_down[i]));
    return differs;
}

DENDMEM_INLINE void dendmem_note(const DendmemRing& ring, int32_t* fault) {
    double* seen = ring.seen;
    if (!dendmem_words) {
        seen[0] = ring.T_up.variable[0], seen[1] = ring.T_down.variable[0];
        if (!(0 <= seen[1] && seen[1] <= seen[0])) *fault = 1;
        return;
    }
    double least = INFINITY, most = 0;
    for (int i = 0; i < ring.n; i++) {
        const double T_up = seen[DENDMEM_VARIABLES + i] = ring.T_up.variable[i];
        const double T_down = seen[DENDMEM_VARIABLES + ring.n + i] = ring.T_down.variable[i];
        if (!(T_up >= 0 && T_down >= 0)) *fault = 3;
        least = dendmem_least(least, T_up), most = dendmem_most(most, T_down);
    }
    seen[DENDMEM_LEAST_ON] = dendmem_most(0, least * (1 - 1e-13));
    seen[DENDMEM_MOST_OFF] = most * (1 + 1e-13);
    seen[DENDMEM_MARKS] = ring.T_up.table[0], seen[DENDMEM_MARKS + 1] = ring.T_down.table[0];
}

// The rates are summed in 24 interleaved lanes, and then as follows, on every processor.
DENDMEM_INLINE double dendmem_total_rate(const double* a, const double* b, const double* c, const double* r, int n) {
    double s[8], total = 0;
    if (n >= 24) {
        DENDMEM_ROLLED for (int l = 0; l < 8; l++) s[l] = a[l] + (b[l] + c[l]);
        total = ((s[0] + s[4]) + (s[1] + s[5])) + ((s[2] + s[6]) + (s[3] + s[7]));
    }
    for (int j = n - n % 24; j < n; j++) total += r[j];
    return total;
}

// The dendrites see `output`, and the sum is that of `r`. Mostly they are one array.
#define DENDMEM_ARGUMENTS \
    int n, const int32_t* row, const int32_t* offset, const double* weight, const double* r, const double* output, \
    int32_t* k_up, int32_t* n_up, int32_t* words, double* low, double* high, double* seen, \
    const double* T_up, const double* each_up, const double* T_down, const double* each_down, \
    int recounts, int32_t* fault, float* z, double sigma, uint64_t key, uint64_t salt, uint32_t step
#define DENDMEM_RING \
    {n, row, offset, weight, output, k_up, n_up, words, low, high, seen, {T_up, each_up}, {T_down, each_down}}

// One step of one ring's dendrites and noise. Returns the ring's summed rate.
#ifdef __CUDACC__
// All of the ring's threads call it. They are a block, or for a single neuron one thread.
static __device__ inline double dendmem_before_soma(DENDMEM_ARGUMENTS) {
    const DendmemRing ring = DENDMEM_RING;
    const int threads = {{threads}}, own = threadIdx.x % threads;
    const auto wait = [] { if (threads > 1) __syncthreads(); };
    bool stale = recounts || dendmem_is_stale(ring, own, threads);
    if (dendmem_words && threads > 1) stale = __syncthreads_or(stale);
    if (stale) {
        const bool recounting = recounts || seen[0] < 0;
        for (int j = own; j < n && recounting; j += threads) n_up[j] = 0;
        wait();
        for (int j = own; j < n && recounting; j += threads) dendmem_recount(ring, j, fault);
        if (own == 0) dendmem_note(ring, fault);
        wait();
    }
    for (int j = own; j < n; j += threads)
        if (stale || dendmem_is_woken(ring, j)) dendmem_settle(ring, j);
    if (threads == 1) {
        z[0] = sigma != 0 ? dendmem_normal(key + salt, step) : 0;
        return dendmem_total_rate(r, r, r, r, 1);
    }
    dendmem_block_normals(z, n, sigma != 0, key + salt, step);
    __shared__ double lane[24], total;
    const int l = own - (threads - 32);
    if (l >= 0) {  // the last warp has the fewest neurons
        double sum = 0;
        for (int j = l; l < 24 && j < n - n % 24; j += 24) sum += r[j];
        if (l < 24) lane[l] = sum;
        __syncwarp();
        if (l == 0) total = dendmem_total_rate(lane, lane + 8, lane + 16, r, n);
    }
    __syncthreads();
    return total;
}
#else
DENDMEM_INLINE int dendmem_lowest_bit(uint64_t mask) {
#if defined(__GNUC__)
    return __builtin_ctzll(mask);
#else
    int bit = 0;
    while (!(mask >> bit & 1)) bit++;
    return bit;
#endif
}

// Sets one bit of `woken`, which starts as zeros, for each of `count` neurons from `first`.
DENDMEM_INLINE void dendmem_scan(const DendmemRing& ring, int64_t first, int64_t count, uint64_t* woken) {
    int64_t j = 0;
#if defined(__AVX512DQ__) && defined(__GNUC__)
    // Eight comparisons give a byte at once. No compiler finds that, and it is a tenth of the step.
    typedef double Eight __attribute__((vector_size(64), aligned(8), may_alias));
    const Eight *r = (const Eight*)(ring.r + first), *low = (const Eight*)(ring.low + first),
                *high = (const Eight*)(ring.high + first);
    const int at_most = 18, at_least = 29, no_rounding = 4;
    DENDMEM_UNROLL for (; j < count / 8; j++) {
        const Eight now = r[j];
        ((uint8_t*)woken)[j] = __builtin_ia32_cmppd512_mask(now, high[j], at_least, -1, no_rounding)
                             | __builtin_ia32_cmppd512_mask(now, low[j], at_most, -1, no_rounding);
    }
    j *= 8;
#endif
    for (; j < count; j = j / 64 * 64 + 64) {
        const int64_t start = j / 64 * 64, end = count - start < 64 ? count - start : 64;
        uint64_t bits = 0;
        DENDMEM_ROLLED for (int64_t l = j - start; l < end; l++)
            bits |= (uint64_t)dendmem_is_woken(ring, first + start + l) << l;
        woken[j / 64] |= bits;
    }
}

// `work_out` fills r[j] and gives it, which costs nothing while the sum waits for its additions.
struct DendmemFilled { double operator()(int j, const double* r) const { return r[j]; } };
template <class WorkOut = DendmemFilled>
DENDMEM_INLINE double dendmem_before_soma(DENDMEM_ARGUMENTS, const WorkOut& work_out = WorkOut()) {
    const DendmemRing ring = DENDMEM_RING;
    if (recounts || dendmem_is_stale(ring, 0, 1)) {
        if (recounts || seen[0] < 0) {
            memset(n_up, 0, n * sizeof(int32_t));
            for (int j = 0; j < n; j++) dendmem_recount(ring, j, fault);
        }
        dendmem_note(ring, fault);
        for (int j = 0; j < n; j++) low[j] = INFINITY;
    }
    double a[8] = {0}, b[8] = {0}, c[8] = {0};
    for (int j = 0; j + 24 <= n; j += 24)
        DENDMEM_INDEPENDENT DENDMEM_ROLLED for (int l = 0; l < 8; l++) {
            a[l] += work_out(j + l, r);
            b[l] += work_out(j + l + 8, r);
            c[l] += work_out(j + l + 16, r);
        }
    for (int j = n - n % 24; j < n; j++) work_out(j, r);
    const double total = dendmem_total_rate(a, b, c, r, n);
    for (int first = 0; first < n; first += 384) {
        const int count = n - first < 384 ? n - first : 384;
        uint64_t woken[6] = {0}, words = 0;
        dendmem_scan(ring, first, count, woken);
        // Drawn here, the noise keeps the processor busy while it finds out which neurons woke.
        if (sigma != 0) dendmem_normals(z, first, first + count, key + salt, step);
        for (int w = 0; w < 6; w++) words |= (uint64_t)(woken[w] != 0) << w;
        for (; words; words &= words - 1) {
            const int w = dendmem_lowest_bit(words);
            uint64_t mask = woken[w];
            do dendmem_settle(ring, first + 64 * w + dendmem_lowest_bit(mask));
            while (mask &= mask - 1);
        }
    }
    if (sigma == 0 && z[0] != 0) memset(z, 0, n * sizeof(float));
    return total;
}
#endif
