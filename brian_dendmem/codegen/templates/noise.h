// Counter-based noise: Threefry-2x32-20 (Salmon et al., 2011) and a polynomial Box-Muller.
// The constants come from noise.py, which computes the same bits in NumPy.
{% macro horner(coefficients, x) -%}
{% for c in coefficients[:-1] %}{{c}}f + dendmem_rounded({{x}} * ({% endfor %}{{coefficients[-1]}}f{{'))' * (coefficients|length - 1)}}
{%- endmacro %}

// A product that is rounded before anything is added to it. With -ffast-math, as in a script, Clang
// fuses the two whatever a pragma says; this gives it a factor of 1 to fuse instead.
DENDMEM_INLINE float dendmem_rounded(float product) {
#if defined(__clang__) && !defined(DENDMEM_OWN_FLAGS) && !defined(__CUDACC__)
    uint32_t one = 0x3F800000;
    asm("" : "+r"(one));
    return product * dendmem_bits<float>(one);
#else
    return product;
#endif
}

// Encrypts W counters (a, b) in place. Several at once hide the latency of the rounds.
template <int W> DENDMEM_INLINE void dendmem_threefry(uint64_t key, uint32_t* a, uint32_t* b) {
    const int rotation[8] = { {{noise.ROTATIONS|join(', ')}} };
    const uint32_t low = (uint32_t)key, high = (uint32_t)(key >> 32);
    const uint32_t word[3] = {low, high, low ^ high ^ {{noise.PARITY}}u};
    DENDMEM_UNROLL for (int w = 0; w < W; w++) { a[w] += low; b[w] += high; }
    DENDMEM_UNROLL for (int round = 0; round < 20; round++) {
        const int turn = rotation[round % 8], group = round / 4 + 1;
        DENDMEM_UNROLL for (int w = 0; w < W; w++) {
            a[w] += b[w];
            b[w] = (b[w] << turn | b[w] >> (32 - turn)) ^ a[w];
            if (round % 4 == 3) { a[w] += word[group % 3]; b[w] += word[(group + 1) % 3] + group; }
        }
    }
}

// Two standard normals from 64 random bits. The radius reaches 6.56.
DENDMEM_INLINE void dendmem_box_muller(uint32_t a, uint32_t b, float& x, float& y) {
    const int32_t bits = dendmem_bits<int32_t>((float)(int32_t)(a >> 1 | 1));
    const int32_t exponent = (bits - {{noise.SQRT_HALF_BITS}}) >> 23;
    const float f = dendmem_bits<float>(bits - (exponent << 23)) - 1.0f;
    const float radius = sqrtf(dendmem_rounded(f * ({{horner(noise.LOG, 'f')}}))
                               + dendmem_rounded((float)(31 - exponent) * {{noise.TWO_LOG_2}}f));
    const float t = (float)(int32_t)b * {{2.0 ** -31}}f, s = t * t;
    x = dendmem_bits<float>(dendmem_bits<uint32_t>(radius * ({{horner(noise.COS, 's')}})) ^ a << 31);
    y = radius * (t * ({{horner(noise.SIN, 's')}}));
}

// Fills 32 W neurons. In each block of 32, one counter serves neurons l and l + 16.
template <int W>
DENDMEM_INLINE void dendmem_normal_blocks(float* z, int first, uint64_t key, uint32_t step) {
    DENDMEM_INDEPENDENT for (int l = 0; l < 16; l++) {
        uint32_t a[W], b[W];
        DENDMEM_UNROLL for (int w = 0; w < W; w++) { a[w] = step; b[w] = first / 2 + 16 * w + l; }
        dendmem_threefry<W>(key, a, b);
        DENDMEM_UNROLL for (int w = 0; w < W; w++)
            dendmem_box_muller(a[w], b[w], z[32 * w + l], z[32 * w + 16 + l]);
    }
}

// The noise of neuron 0, for trials of one neuron.
DENDMEM_INLINE float dendmem_normal(uint64_t key, uint32_t step) {
    uint32_t pair = 0;
    float x, y;
    dendmem_threefry<1>(key, &step, &pair);
    dendmem_box_muller(step, pair, x, y);
    return x;
}

// One step's noise for a trial's neurons from `first`, a multiple of 32, to `end`.
DENDMEM_INLINE void dendmem_normals(float* z, int first, int end, uint64_t key, uint32_t step) {
    if (end == 1) { z[0] = dendmem_normal(key, step); return; }
    float spare[192];
    while (first < end) {
        const int left = end - first, block = left > 128 ? 192 : 64;
        float* out = left >= block ? z + first : spare;
        if (block == 192) dendmem_normal_blocks<6>(out, first, key, step);
        else dendmem_normal_blocks<2>(out, first, key, step);
        if (left < block) memcpy(z + first, spare, left * sizeof(float));
        first += block;
    }
}

#ifdef __CUDACC__
// The same noise, or zeros, from all the threads of a block. A barrier must follow.
static __device__ inline void dendmem_block_normals(float* z, int n, bool noisy, uint64_t key, uint32_t step) {
    for (uint32_t pair = threadIdx.x;; pair += blockDim.x) {
        const int j = pair / 16 * 32 + pair % 16;
        if (j >= n) return;
        uint32_t a = step, b = pair;
        float x = 0, y = 0;
        if (noisy) {
            dendmem_threefry<1>(key, &a, &b);
            dendmem_box_muller(a, b, x, y);
        }
        z[j] = x;
        if (j + 16 < n) z[j + 16] = y;
    }
}
#endif

// One step's noise for `count` trials of one neuron; zero where sigma is, unless `always`.
DENDMEM_INLINE void dendmem_cell_normals(
    float* z, const double* sigma, int always, int count, const int64_t* key, int64_t salt, uint32_t step) {
    int64_t noisy = always;
    DENDMEM_ROLLED for (int j = 0; j < count; j++) { noisy |= dendmem_bits<int64_t>(sigma[j]); z[j] = 0; }
    if (!noisy) return;
    DENDMEM_INDEPENDENT for (int j = 0; j < count; j++)
        z[j] = dendmem_normal((uint64_t)key[j] + salt, step) * (always || sigma[j] != 0 ? 1.0f : 0.0f);
}

// Uniform in (0, 1): draw number `count` of a stream that the normals never reach.
DENDMEM_INLINE double dendmem_uniform(uint64_t key, uint32_t stream, uint32_t count) {
    stream |= {{noise.UNIFORM_STREAMS}}u;
    dendmem_threefry<1>(key, &count, &stream);
    return (count + 0.5) * {{2.0 ** -32}};
}
