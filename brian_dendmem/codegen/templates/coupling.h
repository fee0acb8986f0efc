// out[i] = sum over j of c[i, j] r[j], for one ring, from the tables of parameters/coupling.py.
// On a GPU, all the threads of a block call it. Each sum has a fixed order.

#ifdef __CUDACC__
#define DENDMEM_TOGETHER static __device__ inline
#define DENDMEM_EACH(i, count) for (int i = threadIdx.x; i < (count); i += blockDim.x)
#define DENDMEM_EACH_POINT(p, count) for (int p = threadIdx.x / 4; p < (count); p += blockDim.x / 4)
#define DENDMEM_EACH_LANE(l) for (int l = threadIdx.x % 4, end = l + 1; l < end; l++)
#define DENDMEM_WAIT __syncthreads()
#else
#define DENDMEM_TOGETHER static inline
#define DENDMEM_EACH(i, count) DENDMEM_INDEPENDENT for (int i = 0; i < (count); i++)
#define DENDMEM_EACH_POINT(p, count) for (int p = 0; p < (count); p++)
#define DENDMEM_EACH_LANE(l) DENDMEM_INDEPENDENT DENDMEM_ROLLED for (int l = 0; l < 4; l++)
#define DENDMEM_WAIT
#endif

// A coupling by distance is a convolution. Eight neighbours make a point: four lanes of complex
// numbers, first the real parts. The transform then runs over points, in whole vectors.
static const int dendmem_points = {{points}};

// Stockham's Fourier transform, from the pass whose runs are S points long. The passes write to
// `to` and `spare` in turn, and the last one is returned. root[k] is exp(-2 pi i k / points).
template <int S>
DENDMEM_TOGETHER const double* dendmem_transform(const double* from, double* to, double* spare, const double* root) {
    const int M = dendmem_points, left = M / S;
    const int R = left % 4 == 0 ? 4 : left % 2 == 0 ? 2 : left % 3 == 0 ? 3 : left % 5 == 0 ? 5 : 1;
    if (R == 1) return from;
    double cosine[R], sine[R];
    DENDMEM_UNROLL for (int t = 0; t < R; t++) cosine[t] = root[2 * t * (M / R)], sine[t] = root[2 * t * (M / R) + 1];
    DENDMEM_EACH_POINT(p, M / R) {
        const int run = p / S * S;
        const double* in = from + 8 * p;
        double* out = to + 8 * (p + run * (R - 1));
        DENDMEM_EACH_LANE(l) {
            double x[R], y[R], re[R], im[R];
            DENDMEM_UNROLL for (int t = 0; t < R; t++) x[t] = in[8 * t * (M / R) + l], y[t] = in[8 * t * (M / R) + 4 + l];
            // Terms t and R - t have conjugate roots, and so do results u and R - u.
            DENDMEM_UNROLL for (int u = 0; 2 * u <= R; u++) {
                double a = x[0], b = y[0], c = -0.0, d = -0.0;
                if (R % 2 == 0) a += u % 2 ? -x[R / 2] : x[R / 2], b += u % 2 ? -y[R / 2] : y[R / 2];
                DENDMEM_UNROLL for (int t = 1; 2 * t < R; t++) {
                    const int k = t * u % R;
                    const double along = k ? cosine[k] : 1;
                    a += along * (x[t] + x[R - t]), b += along * (y[t] + y[R - t]);
                    if (2 * k % R) c += sine[k] * (x[t] - x[R - t]), d += sine[k] * (y[t] - y[R - t]);
                }
                if (2 * u % R) re[u] = a - d, im[u] = b + c, re[R - u] = a + d, im[R - u] = b - c;
                else re[u] = a, im[u] = b;
            }
            DENDMEM_UNROLL for (int u = 0; u < R; u++) {
                const double c = root[2 * run * u], s = root[2 * run * u + 1];
                const bool turns = u && R < left;
                out[8 * S * u + l] = turns ? re[u] * c - im[u] * s : re[u];
                out[8 * S * u + 4 + l] = turns ? re[u] * s + im[u] * c : im[u];
            }
        }
    }
    DENDMEM_WAIT;
    return dendmem_transform<S * R>(to, spare, to, root);
}

// A point's real and imaginary lanes are two stretches of four neurons, so frequency k of the
// points holds two of the stretches: k and k + points. At each, the four neurons mix by their
// distance. The results go to the opposite frequency, so that the same transform leads back.
DENDMEM_TOGETHER void dendmem_mix(const double* from, double* to, double* apart, const double* spectra) {
    DENDMEM_EACH_POINT(k, dendmem_points / 2 + 1) {
        const double *z = from + 8 * k, *w = from + 8 * (k ? dendmem_points - k : 0);
        const double c = spectra[32 * k + 7], s = spectra[32 * k + 15];  // exp(-pi i k / points)
        double *x = apart + 16 * k, *y = x + 8;
        DENDMEM_EACH_LANE(l) {
            const double even_re = z[l] + w[l], even_im = z[4 + l] - w[4 + l];
            const double a = z[4 + l] + w[4 + l], b = w[l] - z[l], odd_re = c * a - s * b, odd_im = s * a + c * b;
            x[l] = even_re + odd_re, y[l] = even_im + odd_im;
            x[4 + l] = even_re - odd_re, y[4 + l] = even_im - odd_im;
        }
    }
    DENDMEM_WAIT;
    DENDMEM_EACH_POINT(k, dendmem_points / 2 + 1) {
        const int opposite = k ? dendmem_points - k : 0;
        const double *h = spectra + 32 * k, c = h[7], s = h[15], *x = apart + 16 * k, *y = x + 8;
        DENDMEM_EACH_LANE(l) {
            double re[2] = {-0.0, -0.0}, im[2] = {-0.0, -0.0};
            DENDMEM_UNROLL for (int b = 0; b < 4; b++)
                DENDMEM_UNROLL for (int f = 0; f < 2; f++) {
                    const double* by = h + 16 * f + 3 + l - b;
                    re[f] += by[0] * x[4 * f + b] - by[8] * y[4 * f + b];
                    im[f] += by[8] * x[4 * f + b] + by[0] * y[4 * f + b];
                }
            const double a = re[0] - re[1], b = im[0] - im[1];
            const double odd_re = c * a + s * b, odd_im = c * b - s * a;
            to[8 * opposite + l] = (re[0] + re[1]) - odd_im, to[8 * opposite + 4 + l] = odd_re + (im[0] + im[1]);
            to[8 * k + l] = (re[0] + re[1]) + odd_im, to[8 * k + 4 + l] = odd_re - (im[0] + im[1]);
        }
    }
    DENDMEM_WAIT;
}

// The passes and the mixing are odd in number, so they end in the buffer with which they began.
DENDMEM_TOGETHER void dendmem_convolve(int n, const double* table, const double* r, double* out, double* work) {
    const bool is_padded = n < 8 * dendmem_points;
    const double* root = table + 32 * (dendmem_points / 2 + 1);
    double* first = is_padded ? work + 8 * dendmem_points : out;
    if (is_padded) {
        DENDMEM_EACH(i, n) work[i] = r[i];
        DENDMEM_EACH(i, 8 * dendmem_points - n) work[n + i] = 0;
        DENDMEM_WAIT;
    }
    const double* spectrum = dendmem_transform<1>(is_padded ? work : r, first, work, root);
    double* mixed = spectrum == first ? work : first;
    dendmem_mix(spectrum, mixed, work + 16 * dendmem_points, table);
    dendmem_transform<1>(mixed, mixed == first ? work : first, mixed, root);
    if (!is_padded) return;
    DENDMEM_EACH(i, n) out[i] = first[i];
}

// Column by column, four at a time, and only those of the neurons that fire.
DENDMEM_TOGETHER void dendmem_multiply(int n, const double* columns, const double* r, double* out) {
    DENDMEM_EACH(i, n) out[i] = 0;
    for (int j = 0; j < n;) {
        const double* c[4] = {columns, columns, columns, columns};
        double x[4] = {0, 0, 0, 0};
        for (int found = 0; found < 4 && j < n; found += r[j++] != 0)
            c[found] = columns + (size_t)j * n, x[found] = r[j];
        DENDMEM_EACH(i, n) out[i] += (c[0][i] * x[0] + c[1][i] * x[1]) + (c[2][i] * x[2] + c[3][i] * x[3]);
    }
}

DENDMEM_TOGETHER void dendmem_couple(
    int n, const int32_t* links, const double* strengths, const double* r, double* out, double* work) {
    enum { BY_DISTANCE, DENSE, SPARSE };
    if (links[0] == BY_DISTANCE) dendmem_convolve(n, strengths, r, out, work);
    if (links[0] == DENSE) dendmem_multiply(n, strengths, r, out);
    if (links[0] == SPARSE) {
        const int32_t *start = links + 1, *source = start + n + 1;
        DENDMEM_EACH(i, n) {
            double sum = 0;
            for (int k = start[i]; k < start[i + 1]; k++) sum += strengths[k] * r[source[k]];
            out[i] = sum;
        }
    }
    DENDMEM_WAIT;
}
