// The model's memory as server.h sees it: the GPU's, or this process's own.

// Each of `rows` rows gets `count` pieces of `bytes`, end to end. They lie at `offsets` in the
// source's row; without offsets, its first piece is repeated.
struct Pieces { char* to; const char* from; const int64_t* offsets; size_t rows, count, bytes, to_pitch, pitch; };

static void copy_on_host(const Pieces& p) {
    for (size_t row = 0, run = p.count * p.bytes; row < p.rows && run; row++) {
        char* to = p.to + row * p.to_pitch;
        const char* from = p.from + row * p.pitch;
        if (p.offsets) {
            for (size_t k = 0; k < p.count; k++) memcpy(to + k * p.bytes, from + p.offsets[k], p.bytes);
        } else {
            memcpy(to, from, p.bytes);
            for (size_t done = p.bytes; done < run; done *= 2) memcpy(to + done, to, std::min(done, run - done));
        }
    }
}

#ifdef __CUDACC__
static void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
    _exit(3);
}
static void finish() { check(cudaGetLastError()); check(cudaDeviceSynchronize()); }
static char* allocate(size_t bytes) { void* p; check(cudaMalloc(&p, bytes)); return (char*)p; }
static void release(char* p) { check(cudaFree(p)); }
static void copy_in(char* to, const void* from, size_t bytes) { check(cudaMemcpy(to, from, bytes, cudaMemcpyHostToDevice)); }
static void copy_out(void* to, const char* from, size_t bytes) { check(cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToHost)); }
#else
static void finish() {}
static char* allocate(size_t bytes) { return (char*)malloc(bytes); }
static void release(char* p) { free(p); }
static void copy_in(char* to, const void* from, size_t bytes) { memcpy(to, from, bytes); }
#endif

// Kept from one command to the next, as a GPU is slow to allocate.
struct Buffer {
    char* start = nullptr;
    size_t size = 0;
    char* room(size_t bytes) {
        if (bytes > size) { release(start); start = allocate(size = bytes); }
        return start;
    }
};

#ifdef __CUDACC__
constexpr unsigned THREADS = 256;
static unsigned blocks_for(size_t work) { return std::min<size_t>(work / THREADS + 1, 4096); }

template <class Word> __global__ void copy_kernel(const Pieces p) {
    const size_t run = p.count * p.bytes, stride = gridDim.x * blockDim.x * sizeof(Word);
    for (size_t at = (blockIdx.x * blockDim.x + threadIdx.x) * sizeof(Word); at < p.rows * run; at += stride) {
        const size_t row = at / run, place = at % run, offset = p.offsets ? p.offsets[place / p.bytes] : 0;
        *(Word*)(p.to + row * p.to_pitch + place) = *(const Word*)(p.from + row * p.pitch + offset + place % p.bytes);
    }
}
static void copy(const Pieces& p) {
    const size_t bytes = p.rows * p.count * p.bytes;
    const auto kernel = (p.bytes | p.pitch) % 4 ? copy_kernel<char> : copy_kernel<int32_t>;
    kernel<<<blocks_for(bytes / 4), THREADS>>>(p);
}

// Host data as the model's code can read it, until `buffer` is used again.
static const char* visible(const void* data, size_t bytes, Buffer& buffer) {
    copy_in(buffer.room(bytes), data, bytes);
    return buffer.start;
}
// The model's data as the host can read it, until the next call.
static const char* readable(const char* data, size_t bytes) {
    static std::vector<char> copy;
    if (copy.size() < bytes) copy.resize(bytes);
    if (bytes) copy_out(copy.data(), data, bytes);
    return copy.data();
}

// `log` starts with its number of entries.
__global__ void log_kernel(int64_t* log, const int32_t* events, int64_t size, int64_t step) {
    for (int k = blockIdx.x * blockDim.x + threadIdx.x; k < events[size]; k += gridDim.x * blockDim.x) {
        int64_t* entry = log + 1 + 2 * atomicAdd((unsigned long long*)log, 1ull);
        entry[0] = events[k], entry[1] = step;
    }
}
#else
static void copy(const Pieces& p) { copy_on_host(p); }
static const char* visible(const void* data, size_t, Buffer&) { return (const char*)data; }
static const char* readable(const char* data, size_t) { return data; }
#endif

// The element and the step of each event. A list of events has `size` places, and then its count.
struct EventLog {
    std::vector<int64_t> entries;
#ifdef __CUDACC__
    // They gather on the GPU. The host waits for them only when there might be no room for more.
    Buffer gathered;
    int64_t at_most = 0;

    void add(const int32_t* events, int64_t size, int64_t step) {
        const int64_t room = std::min(1000 * size, size + (1 << 22));
        if (at_most + size > room) close();
        if (!at_most) check(cudaMemset(gathered.room(8 + 16 * room), 0, 8));
        log_kernel<<<blocks_for(size / 16), THREADS>>>((int64_t*)gathered.start, events, size, step);
        at_most += size;
    }
    void close() {
        if (!at_most) return;
        const int64_t count = *(const int64_t*)readable(gathered.start, 8);
        const int64_t* found = (const int64_t*)readable(gathered.start + 8, 16 * count);
        entries.insert(entries.end(), found, found + 2 * count);
        at_most = 0;
    }
#else
    void add(const int32_t* events, int64_t size, int64_t step) {
        for (int32_t k = 0; k < events[size]; k++) entries.insert(entries.end(), {events[k], step});
    }
    void close() {}
#endif
};
