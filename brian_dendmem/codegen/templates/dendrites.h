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

// Rows end in a zero weight, which stops the first loop.
static inline void dendmem_settle(const DendmemTrial& trial, int j) {
    const double* w = trial.weight + trial.row[j];
    const int32_t* offset = trial.offset + trial.row[j];
    const double r = trial.v[j] > 0 ? trial.v[j] : 0;
    const int wrap = trial.n - j;
    int k = trial.k_up[j];
    for (; w[k] > 0 && w[k] * r > trial.T_up; k++)
        trial.n_up[offset[k] < wrap ? offset[k] + j : offset[k] - wrap]++;
    for (; k > 0 && !(w[k - 1] * r > trial.T_down); k--)
        trial.n_up[offset[k - 1] < wrap ? offset[k - 1] + j : offset[k - 1] - wrap]--;
    trial.k_up[j] = k;
    // T/w and w*r > T can disagree by rounding, so the bounds err toward waking the neuron.
    trial.high[j] = w[k] > 0 ? trial.T_up * (1 - 1e-14) / w[k] : INFINITY;
    trial.low[j] = k > 0 ? (trial.T_down * (1 + 1e-14) + 1e-300) / w[k - 1] : -INFINITY;
}

DENDMEM_INLINE int dendmem_lowest_bit(uint64_t mask) {
#if defined(__GNUC__)
    return __builtin_ctzll(mask);
#else
    int bit = 0;
    while (!(mask >> bit & 1)) bit++;
    return bit;
#endif
}

// The summed rate, in an order that is the same for every vector width.
DENDMEM_INLINE double dendmem_total_rate(const double* v, int n) {
    double a[8] = {0}, b[8] = {0}, c[8] = {0}, total = 0;
    int j = 0;
    for (; j + 24 <= n; j += 24)
        DENDMEM_ROLLED for (int l = 0; l < 8; l++) {
            a[l] += v[j + l] > 0 ? v[j + l] : 0;
            b[l] += v[j + l + 8] > 0 ? v[j + l + 8] : 0;
            c[l] += v[j + l + 16] > 0 ? v[j + l + 16] : 0;
        }
    if (j) {
        DENDMEM_ROLLED for (int l = 0; l < 8; l++) a[l] += b[l] + c[l];
        total = ((a[0] + a[4]) + (a[1] + a[5])) + ((a[2] + a[6]) + (a[3] + a[7]));
    }
    for (; j < n; j++) total += v[j] > 0 ? v[j] : 0;
    return total;
}

// One step of one trial's dendrites. `seen` holds the thresholds behind the bounds, since a
// threshold can change without any setter knowing. Returns the trial's summed rate.
DENDMEM_INLINE double dendmem_dendrites(
    int n, const int32_t* row, const int32_t* offset, const double* weight, const double* v,
    int32_t* k_up, int32_t* n_up, double* low, double* high, double T_up, double T_down,
    double* seen, int32_t* bad_thresholds) {
    const DendmemTrial trial = {n, row, offset, weight, v, k_up, n_up, low, high, T_up, T_down};
    if (seen[0] != T_up || seen[1] != T_down) {
        seen[0] = T_up;
        seen[1] = T_down;
        if (!(0 <= T_down && T_down <= T_up)) *bad_thresholds = 1;
        for (int j = 0; j < n; j++) low[j] = INFINITY;
    }
    for (int first = 0; first < n; first += 64) {
        const int64_t count = n - first < 64 ? n - first : 64;
        uint64_t woken = 0;
        DENDMEM_ROLLED for (int64_t l = 0; l < count; l++)
            woken |= (uint64_t)((v[first + l] >= high[first + l]) | (v[first + l] <= low[first + l])) << l;
        for (; woken; woken &= woken - 1) dendmem_settle(trial, first + dendmem_lowest_bit(woken));
    }
    return dendmem_total_rate(v, n);
}
