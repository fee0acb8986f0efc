// Enough of CUDA to run a brian2cuda project on the host, so that kernels, index arithmetic and
// copies can be tested without a GPU. Each thread of a block is a fibre. Between two barriers they
// run in a shuffled order, and "device" memory can be touched only by kernels and copies.
#pragma once
#include <sys/mman.h>
#include <ucontext.h>
#include <bits/stdc++.h>

#define __CUDACC__ 1
#define __host__
#define __device__
#define __global__
#define __shared__ static
#define __launch_bounds__(...)
#define __forceinline__ inline
using std::max;
using std::min;

struct dim3 { unsigned x, y, z; };
inline dim3 threadIdx, blockIdx, blockDim, gridDim;

namespace emulator {
constexpr size_t ARENA = size_t(1) << 32, STACK = 1 << 16;
inline char* const arena = (char*)mmap(0, ARENA, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
inline size_t used = 0;
inline std::map<const char*, size_t> blocks;

inline void require(bool condition, const char* message) {
    if (!condition) { fprintf(stderr, "emulator: %s\n", message); abort(); }
}
struct Open {
    Open() { mprotect(arena, used, PROT_READ | PROT_WRITE); }
    ~Open() { mprotect(arena, used, PROT_NONE); }
};
inline void require_side(const void* p, size_t bytes, bool on_device) {
    const char* at = (const char*)p;
    if (!bytes) return;
    require((at >= arena && at < arena + ARENA) == on_device, "a copy has the wrong direction");
    if (!on_device) return;
    const auto block = --blocks.upper_bound(at);
    require(at + bytes <= block->first + block->second, "a copy overruns its allocation");
}

inline ucontext_t scheduler, fibres[1024];
inline bool finished[1024], in_fibres;
inline std::function<void()> body;
inline void start() { body(); finished[threadIdx.x] = true; }

// Only kernels with a barrier pay for fibres. In brian2cuda's, threads may leave before one, and
// read what thread 0 is about to write, as if in lockstep; so there thread 0 goes last.
enum Barrier { none, all_threads, some_threads };
inline void launch(Barrier has_barrier, std::function<void()> kernel, unsigned grid, unsigned threads, size_t = 0) {
    static std::vector<char> stacks(1024 * STACK);
    static std::mt19937 shuffler;
    require(grid > 0 && threads > 0 && threads <= 1024, "a launch has a bad shape");
    Open open;
    body = kernel, gridDim.x = grid, blockDim.x = threads, in_fibres = has_barrier;
    std::vector<unsigned> order(threads);
    std::iota(order.begin(), order.end(), 0);
    for (blockIdx.x = grid; blockIdx.x--;) {
        for (unsigned t = 0; t < threads; t++) {
            finished[t] = !has_barrier, threadIdx.x = threads - 1 - t;
            if (!has_barrier) { kernel(); continue; }
            getcontext(&fibres[t]);
            fibres[t].uc_stack = {&stacks[t * STACK], 0, STACK}, fibres[t].uc_link = &scheduler;
            makecontext(&fibres[t], start, 0);
        }
        while (std::count(finished, finished + threads, false)) {
            std::shuffle(order.begin(), order.end(), shuffler);
            if (has_barrier == some_threads) std::iter_swap(std::find(order.begin(), order.end(), 0), order.end() - 1);
            for (unsigned t : order)
                if (!finished[t]) threadIdx.x = t, swapcontext(&scheduler, &fibres[t]);
            for (unsigned t : order)
                require(has_barrier == some_threads || finished[t] == finished[0], "only some threads reach a barrier");
        }
    }
}
}  // namespace emulator

inline void __syncthreads() {
    emulator::require(emulator::in_fibres, "a barrier in a kernel not known to have one");
    swapcontext(&emulator::fibres[threadIdx.x], &emulator::scheduler);
}
inline void __threadfence() {}
template <class T, class U> T atomicAdd(T* p, U x) { T old = *p; *p += x; return old; }
template <class T, class U, class V> T atomicCAS(T* p, U a, V b) { T old = *p; if (old == a) *p = b; return old; }
template <class T, class U> T atomicExch(T* p, U x) { return std::exchange(*p, x); }
template <class To, class From> To emulated_bits(From from) { To to; memcpy(&to, &from, sizeof to); return to; }
#define __double_as_longlong(x) emulated_bits<long long, double>(x)
#define __longlong_as_double(x) emulated_bits<double, long long>(x)
#define __float_as_int(x) emulated_bits<int, float>(x)
#define __int_as_float(x) emulated_bits<float, int>(x)

enum cudaError { cudaSuccess };
using cudaError_t = cudaError;
enum cudaMemcpyKind { cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost, cudaMemcpyDeviceToDevice };
enum { cudaLimitMallocHeapSize };
struct cudaDeviceProp { int maxThreadsPerBlock = 1024, maxThreadsPerMultiProcessor = 2048, sharedMemPerBlock = 49152, warpSize = 32, multiProcessorCount = 2; };
struct cudaFuncAttributes { int maxThreadsPerBlock = 1024, numRegs = 0, sharedSizeBytes = 0, localSizeBytes = 0, constSizeBytes = 0; };
#define DOES_NOTHING(name, result) template <class... A> auto name(A...) { return result; }
DOES_NOTHING(cudaSetDevice, cudaSuccess)
DOES_NOTHING(cudaGetDeviceProperties, cudaSuccess)
DOES_NOTHING(cudaDeviceSetLimit, cudaSuccess)
DOES_NOTHING(cudaDeviceSynchronize, cudaSuccess)
DOES_NOTHING(cudaGetLastError, cudaSuccess)
DOES_NOTHING(cudaGetErrorString, "")
DOES_NOTHING(cudaProfilerStart, cudaSuccess)
DOES_NOTHING(cudaProfilerStop, cudaSuccess)
DOES_NOTHING(cudaFuncGetAttributes, cudaSuccess)
DOES_NOTHING(cudaFree, cudaSuccess)
template <class K> cudaError cudaOccupancyMaxPotentialBlockSize(int* grid, int* block, K, int, int) { *grid = 1, *block = 96; return cudaSuccess; }
template <class K> cudaError cudaOccupancyMaxActiveBlocksPerMultiprocessor(int* count, K, int, size_t) { *count = 1; return cudaSuccess; }
inline cudaError cudaMemGetInfo(size_t* free, size_t* total) { *free = *total = emulator::ARENA; return cudaSuccess; }
template <class T> cudaError cudaMalloc(T** p, size_t bytes) {
    using namespace emulator;
    char* at = arena + used;
    used += bytes / 4096 * 4096 + 4096, blocks[at] = bytes, *p = (T*)at;
    require(used < ARENA, "out of memory");
    Open open;
    memset(at, 0xff, bytes);  // NaN, so that reading it unset shows
    return cudaSuccess;
}
inline cudaError cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
    emulator::require_side(to, bytes, kind != cudaMemcpyDeviceToHost);
    emulator::require_side(from, bytes, kind != cudaMemcpyHostToDevice);
    emulator::Open open;
    memcpy(to, from, bytes);
    return cudaSuccess;
}
inline cudaError cudaMemcpy2D(void* to, size_t to_pitch, const void* from, size_t pitch, size_t bytes, size_t rows, cudaMemcpyKind kind) {
    emulator::require(bytes <= pitch && bytes <= to_pitch, "a row is wider than its pitch");
    for (size_t row = 0; row < rows; row++) cudaMemcpy((char*)to + row * to_pitch, (const char*)from + row * pitch, bytes, kind);
    return cudaSuccess;
}
inline cudaError cudaMemset(void* p, int value, size_t bytes) { emulator::Open open; memset(p, value, bytes); return cudaSuccess; }
template <class T> cudaError cudaMemcpyToSymbol(T& symbol, const void* from, size_t bytes) { memcpy(&symbol, from, bytes); return cudaSuccess; }

namespace thrust {
template <class T> T* raw_pointer_cast(T* p) { return p; }
template <class T> struct device_vector;
template <class T> struct host_vector : std::vector<T> {
    using std::vector<T>::vector;
    host_vector& operator=(const device_vector<T>& other) {
        this->resize(other.size());
        cudaMemcpy(this->data(), other.start, other.size() * sizeof(T), cudaMemcpyDeviceToHost);
        return *this;
    }
};
template <class T> struct device_vector {
    using value_type = T;
    T* start = nullptr;
    size_t count = 0;
    size_t size() const { return count; }
    T* data() { return start; }
    T& operator[](size_t i) { return start[i]; }
    void clear() { count = 0; }
    void shrink_to_fit() {}
    void swap(device_vector& other) { std::swap(*this, other); }
    void resize(size_t wanted) {
        T* old = start;
        cudaMalloc(&start, wanted * sizeof(T));
        cudaMemset(start, 0, wanted * sizeof(T));
        cudaMemcpy(start, old, std::min(count, wanted) * sizeof(T), cudaMemcpyDeviceToDevice);
        count = wanted;
    }
};
using std::pair;
template <class At> void sequence(At first, At end) { std::iota(first, end, 0); }
template <class Keys, class Values> void sort_by_key(Keys first, Keys end, Values values) {
    std::multimap<int64_t, int64_t> sorted;
    for (Keys key = first; key < end; key++) sorted.emplace(*key, values[key - first]);
    for (auto [key, value] : sorted) *first++ = key, *values++ = value;
}
template <class Keys, class Values> pair<Keys, Values> unique_by_key(Keys first, Keys end, Values values) {
    size_t kept = 0;
    for (Keys key = first; key < end; key++)
        if (!kept || first[kept - 1] != *key) first[kept] = *key, values[kept++] = values[key - first];
    return {first + kept, values + kept};
}
struct system_error : std::exception {};
}  // namespace thrust

// cuRAND, with other generators behind it.
#define CURAND_H_
enum curandStatus_t {
    CURAND_STATUS_SUCCESS, CURAND_STATUS_VERSION_MISMATCH, CURAND_STATUS_NOT_INITIALIZED,
    CURAND_STATUS_ALLOCATION_FAILED, CURAND_STATUS_TYPE_ERROR, CURAND_STATUS_OUT_OF_RANGE,
    CURAND_STATUS_LENGTH_NOT_MULTIPLE, CURAND_STATUS_DOUBLE_PRECISION_REQUIRED,
    CURAND_STATUS_LAUNCH_FAILURE, CURAND_STATUS_PREEXISTING_FAILURE,
    CURAND_STATUS_INITIALIZATION_FAILED, CURAND_STATUS_ARCH_MISMATCH, CURAND_STATUS_INTERNAL_ERROR
};
enum { CURAND_RNG_PSEUDO_DEFAULT };
using curandGenerator_t = std::mt19937_64*;
struct curandState { std::mt19937 generator; };
inline void curand_init(uint64_t seed, uint64_t sequence, uint64_t, curandState* state) {
    std::seed_seq words{seed, seed >> 32, sequence};
    new (state) curandState{std::mt19937(words)};
}
inline double curand_uniform_double(curandState* state) { return 1 - std::generate_canonical<double, 53>(state->generator); }
inline double curand_normal_double(curandState* state) { return std::normal_distribution<double>()(state->generator); }
inline curandStatus_t curandCreateGenerator(curandGenerator_t* made, int) { *made = new std::mt19937_64; return CURAND_STATUS_SUCCESS; }
inline curandStatus_t curandSetPseudoRandomGeneratorSeed(curandGenerator_t g, uint64_t seed) { g->seed(seed); return CURAND_STATUS_SUCCESS; }
inline curandStatus_t curandGenerateUniformDouble(curandGenerator_t g, double* out, size_t count) {
    emulator::Open open;
    for (size_t i = 0; i < count; i++) out[i] = std::generate_canonical<double, 53>(*g);
    return CURAND_STATUS_SUCCESS;
}
DOES_NOTHING(curandSetGeneratorOffset, CURAND_STATUS_SUCCESS)
DOES_NOTHING(curandDestroyGenerator, CURAND_STATUS_SUCCESS)
inline curandStatus_t curandGenerateNormalDouble(curandGenerator_t g, double* out, size_t count, double mean, double sd) {
    emulator::Open open;
    std::generate_n(out, count, std::bind(std::normal_distribution<double>(mean, sd), std::ref(*g)));
    return CURAND_STATUS_SUCCESS;
}
DOES_NOTHING(curandGeneratePoisson, CURAND_STATUS_INTERNAL_ERROR)
