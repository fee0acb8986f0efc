// The dendrite rule (Eqs. 5 and 14) on sorted dendrites. Neuron j holds its k_up[j] strongest
// dendrites up, and nothing changes while v[j] stays between low[j] and high[j].

struct DendmemTrial {
    int n;
    const int32_t *row, *offset;
    const double *weight, *v;
    int32_t *k_up, *n_up;
    double *low, *high;
    double T_up, T_down;
};

DENDMEM_INLINE void dendmem_count(int32_t* n_up, int change) {
#ifdef __CUDA_ARCH__
    atomicAdd(n_up, change);  // on integers, so the order does not matter
#else
    *n_up += change;
#endif
}

DENDMEM_INLINE bool dendmem_is_woken(const DendmemTrial& trial, int64_t j) {
    return (trial.v[j] >= trial.high[j]) | (trial.v[j] <= trial.low[j]);
}

// Rows end in a zero weight, which stops the first loop.
static DENDMEM_ANYWHERE inline void dendmem_settle(const DendmemTrial& trial, int j) {
    const double* w = trial.weight + trial.row[j];
    const int32_t* offset = trial.offset + trial.row[j];
    const double r = trial.v[j] > 0 ? trial.v[j] : 0;
    const int wrap = trial.n - j;
    int k = trial.k_up[j];
    for (; w[k] > 0 && w[k] * r > trial.T_up; k++)
        dendmem_count(trial.n_up + (offset[k] < wrap ? offset[k] + j : offset[k] - wrap), 1);
    for (; k > 0 && !(w[k - 1] * r > trial.T_down); k--)
        dendmem_count(trial.n_up + (offset[k - 1] < wrap ? offset[k - 1] + j : offset[k - 1] - wrap), -1);
    trial.k_up[j] = k;
    // T/w and w*r > T can disagree by rounding, so the bounds err toward waking the neuron.
    trial.high[j] = w[k] > 0 ? trial.T_up * (1 - 1e-14) / w[k] : INFINITY;
    trial.low[j] = k > 0 ? (trial.T_down * (1 + 1e-14) + 1e-300) / w[k - 1] : -INFINITY;
}

// `seen` holds the thresholds behind the bounds: they can change without any setter knowing.
DENDMEM_INLINE bool dendmem_is_stale(const DendmemTrial& trial, const double* seen) {
    return seen[0] != trial.T_up || seen[1] != trial.T_down;
}

DENDMEM_INLINE void dendmem_note(const DendmemTrial& trial, double* seen, int32_t* bad_thresholds) {
    seen[0] = trial.T_up;
    seen[1] = trial.T_down;
    if (!(0 <= trial.T_down && trial.T_down <= trial.T_up)) *bad_thresholds = 1;
}

// The rates are summed in 24 interleaved lanes, and then as follows, on every processor.
DENDMEM_INLINE double dendmem_total_rate(const double* a, const double* b, const double* c, const double* v, int n) {
    double s[8], total = 0;
    if (n >= 24) {
        DENDMEM_ROLLED for (int l = 0; l < 8; l++) s[l] = a[l] + (b[l] + c[l]);
        total = ((s[0] + s[4]) + (s[1] + s[5])) + ((s[2] + s[6]) + (s[3] + s[7]));
    }
    for (int j = n - n % 24; j < n; j++) total += v[j] > 0 ? v[j] : 0;
    return total;
}

#define DENDMEM_BEFORE_SOMA dendmem_before_soma( \
    int n, const int32_t* row, const int32_t* offset, const double* weight, const double* v, \
    int32_t* k_up, int32_t* n_up, double* low, double* high, double T_up, double T_down, \
    double* seen, int32_t* bad_thresholds, float* z, double sigma, uint64_t key, uint64_t salt, uint32_t step)

// One step of one trial's dendrites and noise. Returns the trial's summed rate.
#ifdef __CUDACC__
static __device__ inline double DENDMEM_BEFORE_SOMA {  // called by all the threads of a block
    const DendmemTrial trial = {n, row, offset, weight, v, k_up, n_up, low, high, T_up, T_down};
    __shared__ double lane[24], total;
    dendmem_block_normals(z, n, sigma != 0, key + salt, step);
    const bool stale = dendmem_is_stale(trial, seen);
    for (int j = threadIdx.x; j < n; j += blockDim.x)
        if (stale || dendmem_is_woken(trial, j)) dendmem_settle(trial, j);
    if (threadIdx.x < 24) {
        double sum = 0;
        for (int j = threadIdx.x; j < n - n % 24; j += 24) sum += v[j] > 0 ? v[j] : 0;
        lane[threadIdx.x] = sum;
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        if (stale) dendmem_note(trial, seen, bad_thresholds);
        total = dendmem_total_rate(lane, lane + 8, lane + 16, v, n);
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
DENDMEM_INLINE void dendmem_scan(const DendmemTrial& trial, int64_t first, int64_t count, uint64_t* woken) {
    int64_t j = 0;
#if defined(__AVX512DQ__) && defined(__GNUC__)
    // Eight comparisons give a byte at once. No compiler finds that, and it is a tenth of the step.
    typedef double Eight __attribute__((vector_size(64), aligned(8), may_alias));
    const Eight *v = (const Eight*)(trial.v + first), *low = (const Eight*)(trial.low + first),
                *high = (const Eight*)(trial.high + first);
    const int at_most = 18, at_least = 29, no_rounding = 4;
    DENDMEM_UNROLL for (; j < count / 8; j++) {
        const Eight now = v[j];
        ((uint8_t*)woken)[j] = __builtin_ia32_cmppd512_mask(now, high[j], at_least, -1, no_rounding)
                             | __builtin_ia32_cmppd512_mask(now, low[j], at_most, -1, no_rounding);
    }
    j *= 8;
#endif
    for (; j < count; j = j / 64 * 64 + 64) {
        const int64_t start = j / 64 * 64, end = count - start < 64 ? count - start : 64;
        uint64_t bits = 0;
        DENDMEM_ROLLED for (int64_t l = j - start; l < end; l++)
            bits |= (uint64_t)dendmem_is_woken(trial, first + start + l) << l;
        woken[j / 64] |= bits;
    }
}

DENDMEM_INLINE double DENDMEM_BEFORE_SOMA {
    const DendmemTrial trial = {n, row, offset, weight, v, k_up, n_up, low, high, T_up, T_down};
    if (dendmem_is_stale(trial, seen)) {
        dendmem_note(trial, seen, bad_thresholds);
        for (int j = 0; j < n; j++) low[j] = INFINITY;
    }
    double a[8] = {0}, b[8] = {0}, c[8] = {0};
    for (int j = 0; j + 24 <= n; j += 24)
        DENDMEM_ROLLED for (int l = 0; l < 8; l++) {
            a[l] += v[j + l] > 0 ? v[j + l] : 0;
            b[l] += v[j + l + 8] > 0 ? v[j + l + 8] : 0;
            c[l] += v[j + l + 16] > 0 ? v[j + l + 16] : 0;
        }
    const double total = dendmem_total_rate(a, b, c, v, n);
    for (int first = 0; first < n; first += 384) {
        const int count = n - first < 384 ? n - first : 384;
        uint64_t woken[6] = {0}, words = 0;
        dendmem_scan(trial, first, count, woken);
        // Drawn here, the noise keeps the processor busy while it finds out which neurons woke.
        if (sigma != 0) dendmem_normals(z, first, first + count, key + salt, step);
        for (int w = 0; w < 6; w++) words |= (uint64_t)(woken[w] != 0) << w;
        for (; words; words &= words - 1) {
            const int w = dendmem_lowest_bit(words);
            uint64_t mask = woken[w];
            do dendmem_settle(trial, first + 64 * w + dendmem_lowest_bit(mask));
            while (mask &= mask - 1);
        }
    }
    if (sigma == 0 && z[0] != 0) memset(z, 0, n * sizeof(float));
    return total;
}
#endif
