// The dendrite rule (Eqs. 5 and 14) on sorted dendrites. Neuron j holds its k_up[j] strongest
// dendrites up, and nothing changes while r[j] stays between low[j] and high[j].

struct DendmemRing {
    int n;
    const int32_t *row, *offset;
    const double *weight, *r;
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

DENDMEM_INLINE bool dendmem_is_woken(const DendmemRing& ring, int64_t j) {
    return (ring.r[j] >= ring.high[j]) | (ring.r[j] <= ring.low[j]);
}

// Rows end in a zero weight, which stops the first loop.
static DENDMEM_ANYWHERE inline void dendmem_settle(const DendmemRing& ring, int j) {
    const double* w = ring.weight + ring.row[j];
    const int32_t* offset = ring.offset + ring.row[j];
    const double r = ring.r[j];
    const int wrap = ring.n - j;
    int k = ring.k_up[j];
    for (; w[k] > 0 && w[k] * r > ring.T_up; k++)
        dendmem_count(ring.n_up + (offset[k] < wrap ? offset[k] + j : offset[k] - wrap), 1);
    for (; k > 0 && !(w[k - 1] * r > ring.T_down); k--)
        dendmem_count(ring.n_up + (offset[k - 1] < wrap ? offset[k - 1] + j : offset[k - 1] - wrap), -1);
    ring.k_up[j] = k;
    // T/w and w*r > T can disagree by rounding, so the bounds err toward waking the neuron.
    ring.high[j] = w[k] > 0 ? ring.T_up * (1 - 1e-14) / w[k] : INFINITY;
    ring.low[j] = k > 0 ? (ring.T_down * (1 + 1e-14) + 1e-300) / w[k - 1] : -INFINITY;
}

// Counts neuron j's up dendrites into n_up, after k_up was set from outside.
static DENDMEM_ANYWHERE inline void dendmem_recount(const DendmemRing& ring, int j, int32_t* fault) {
    int k = 0;
    for (; k < ring.k_up[j] && ring.weight[ring.row[j] + k] > 0; k++)
        dendmem_count(ring.n_up + (ring.offset[ring.row[j] + k] + j) % ring.n, 1);
    if (k != ring.k_up[j]) { ring.k_up[j] = k; *fault = 2; }
}

// `seen` holds the thresholds behind the bounds: they can change without any setter knowing.
// It is negative where k_up may have been set.
DENDMEM_INLINE bool dendmem_is_stale(const DendmemRing& ring, const double* seen) {
    return seen[0] != ring.T_up || seen[1] != ring.T_down;
}

DENDMEM_INLINE void dendmem_note(const DendmemRing& ring, double* seen, int32_t* fault) {
    seen[0] = ring.T_up;
    seen[1] = ring.T_down;
    if (!(0 <= ring.T_down && ring.T_down <= ring.T_up)) *fault = 1;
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

#define DENDMEM_ARGUMENTS \
    int n, const int32_t* row, const int32_t* offset, const double* weight, const double* r, \
    int32_t* k_up, int32_t* n_up, double* low, double* high, double T_up, double T_down, \
    double* seen, int recounts, int32_t* fault, float* z, double sigma, uint64_t key, uint64_t salt, uint32_t step

// One step of one ring's dendrites and noise. Returns the ring's summed rate.
#ifdef __CUDACC__
static __device__ inline double dendmem_before_soma(DENDMEM_ARGUMENTS) {  // called by all the threads of a block
    const DendmemRing ring = {n, row, offset, weight, r, k_up, n_up, low, high, T_up, T_down};
    __shared__ double lane[24], total;
    dendmem_block_normals(z, n, sigma != 0, key + salt, step);
    const bool stale = recounts || dendmem_is_stale(ring, seen);
    if (recounts || seen[0] < 0) {
        for (int j = threadIdx.x; j < n; j += blockDim.x) n_up[j] = 0;
        __syncthreads();
        for (int j = threadIdx.x; j < n; j += blockDim.x) dendmem_recount(ring, j, fault);
    }
    for (int j = threadIdx.x; j < n; j += blockDim.x)
        if (stale || dendmem_is_woken(ring, j)) dendmem_settle(ring, j);
    if (threadIdx.x < 24) {
        double sum = 0;
        for (int j = threadIdx.x; j < n - n % 24; j += 24) sum += r[j];
        lane[threadIdx.x] = sum;
    }
    __syncthreads();
    if (threadIdx.x == 0) {
        if (stale) dendmem_note(ring, seen, fault);
        total = dendmem_total_rate(lane, lane + 8, lane + 16, r, n);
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
    const DendmemRing ring = {n, row, offset, weight, r, k_up, n_up, low, high, T_up, T_down};
    if (recounts || dendmem_is_stale(ring, seen)) {
        if (recounts || seen[0] < 0) {
            memset(n_up, 0, n * sizeof(int32_t));
            for (int j = 0; j < n; j++) dendmem_recount(ring, j, fault);
        }
        dendmem_note(ring, seen, fault);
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
