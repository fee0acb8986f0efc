// Enough of CUDA to run a brian2cuda project on the host, so that kernels, index arithmetic and
// copies can be tested without a GPU. Each thread of a block is a fibre. Between two barriers they
// run in a shuffled order, and "device" memory can be touched only by kernels and copies.
//
// If EMULATOR_COUNTS names a file of two 64-bit zeros, launches and copies are counted there, and
// the models' kernels are left out, so that a protocol of any length can be counted.
// EMULATOR_FREE is the free memory, in bytes, here and in driver.cpp.
#pragma once
#include <fcntl.h>
#include <sanitizer/asan_interface.h>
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
struct Counts { int64_t launches, copies; };
inline const char* const counts_file = getenv("EMULATOR_COUNTS");
inline Counts* const counts = counts_file
    ? (Counts*)mmap(0, sizeof(Counts), PROT_READ | PROT_WRITE, MAP_SHARED, open(counts_file, O_RDWR), 0) : new Counts{};

struct Open {
    Open() { if (!counts_file) mprotect(arena, used, PROT_READ | PROT_WRITE); }
    ~Open() { if (!counts_file) mprotect(arena, used, PROT_NONE); }
};
inline void require_side(const void* p, size_t bytes, bool on_device) {
    const char* at = (const char*)p;
    if (!bytes) return;
    require((at >= arena && at < arena + ARENA) == on_device, "a copy has the wrong direction");
    if (!on_device) return;
    const auto block = --blocks.upper_bound(at);
    require(at + bytes <= block->first + block->second, "a copy overruns its allocation");
}


// A fibre runs threads in turn until one has to wait, so a kernel without barriers needs only one.
enum Wait { nothing, warp, block };
struct Fibre { ucontext_t context; unsigned thread; Wait waits_for; };
inline ucontext_t scheduler;
inline Fibre fibres[1024], *running;
inline std::vector<unsigned> unstarted;
inline std::function<void()> body;
inline void run_threads() {
    for (; !unstarted.empty(); body()) threadIdx.x = running->thread = unstarted.back(), unstarted.pop_back();
}
inline void resume(Fibre* fibre) {
    running = fibre, threadIdx.x = fibre->thread, fibre->waits_for = nothing;
    swapcontext(&scheduler, &fibre->context);
}
inline void wait_for(Wait others) {
    running->waits_for = others;
    swapcontext(&running->context, &scheduler);
}

// In brian2cuda's kernels, threads may leave before a barrier, and read what thread 0 is about to
// write, as if in lockstep; so there thread 0 goes last.
inline void launch(bool is_ours, const char* name, std::function<void()> kernel, unsigned grid, unsigned threads, size_t = 0) {
    static char* const stacks = (char*)mmap(0, 1024 * STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    static std::minstd_rand shuffler;
    require(grid > 0 && threads > 0 && threads <= 1024, "a launch has a bad shape");
    counts->launches++;
    if (counts_file) {  // the server's own kernels take any shape
        gridDim.x = blockDim.x = 1, blockIdx.x = threadIdx.x = 0;
        return name[0] == '_' ? void() : kernel();
    }
    Open open;
    body = kernel, gridDim.x = grid, blockDim.x = threads;
    for (blockIdx.x = grid; blockIdx.x--;) {
        unstarted.resize(threads);
        std::iota(unstarted.begin(), unstarted.end(), 0);
        if (is_ours) std::shuffle(unstarted.begin(), unstarted.end(), shuffler);
        Fibre* end = fibres;
        for (; !unstarted.empty(); resume(end++)) {
            getcontext(&end->context);
            end->context.uc_stack = {stacks + (end - fibres) * STACK, 0, STACK}, end->context.uc_link = &scheduler;
            makecontext(&end->context, run_threads, 0);
        }
        for (std::vector<Fibre*> due;; due.clear()) {
            for (Wait kind : {warp, block})
                if (due.empty())
                    for (Fibre* each = fibres; each < end; each++)
                        if (each->waits_for == kind) due.push_back(each);
            if (due.empty()) break;
            const bool whole = due[0]->waits_for == block ? due.size() == threads : due.size() % 32 == 0;
            require(whole || !is_ours, "only some threads reach a barrier");
            if (is_ours) std::shuffle(due.begin(), due.end(), shuffler);
            for (Fibre* each : due) resume(each);
        }
    }
}
}  // namespace emulator

extern "C" __attribute__((weak)) const char* __asan_default_options() { return "detect_leaks=0:detect_stack_use_after_return=0"; }

inline void __syncthreads() { emulator::wait_for(emulator::block); }
inline int __syncthreads_or(int vote) {
    static bool votes[1024];
    votes[threadIdx.x] = vote;
    __syncthreads();
    vote = std::count(votes, votes + blockDim.x, true) > 0;
    __syncthreads();
    return vote;
}
inline void __syncwarp() { emulator::wait_for(emulator::warp); }
template <class T> T __shfl_sync(unsigned, T value, int lane) {
    static T offered[2][1024];  // in turns, as a thread can be one exchange ahead of another
    static bool turns[1024];
    const bool turn = turns[threadIdx.x] ^= 1;
    offered[turn][threadIdx.x] = value;
    __syncwarp();
    return offered[turn][threadIdx.x / 32 * 32 + lane % 32];
}
template <class T> T __shfl_xor_sync(unsigned mask, T value, int bits) { return __shfl_sync(mask, value, threadIdx.x ^ bits); }
inline void __threadfence() {}
template <class T, class U> T atomicAdd(T* p, U x) { T old = *p; *p += x; return old; }
template <class T, class U, class V> T atomicCAS(T* p, U a, V b) { T old = *p; if (old == a) *p = b; return old; }
template <class T, class U> T atomicExch(T* p, U x) { return std::exchange(*p, x); }
template <class To, class From> To emulated_bits(From from) { To to; memcpy(&to, &from, sizeof to); return to; }
#define __double_as_longlong(x) emulated_bits<long long, double>(x)
#define __longlong_as_double(x) emulated_bits<double, long long>(x)
#define __float_as_int(x) emulated_bits<int, float>(x)
#define __int_as_float(x) emulated_bits<float, int>(x)

enum cudaError { cudaSuccess, cudaErrorMemoryAllocation = 2 };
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
DOES_NOTHING(cudaGetErrorString, "out of memory")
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
    const size_t room = bytes / 4096 * 4096 + 2 * 4096;
    ASAN_POISON_MEMORY_REGION(at + bytes, room - bytes);
    used += room, blocks[at] = bytes, *p = (T*)at;
    if (used > (getenv("EMULATOR_FREE") ? atof(getenv("EMULATOR_FREE")) : ARENA)) return cudaErrorMemoryAllocation;
    Open open;
    mprotect(at, room, PROT_READ | PROT_WRITE);
    memset(at, 0xff, bytes);  // NaN, so that reading it unset shows
    return cudaSuccess;
}
inline cudaError cudaMemcpy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) {
    emulator::counts->copies += bytes && kind != cudaMemcpyDeviceToDevice;
    emulator::require_side(to, bytes, kind != cudaMemcpyDeviceToHost);
    emulator::require_side(from, bytes, kind != cudaMemcpyHostToDevice);
    emulator::Open open;
    memcpy(to, from, bytes);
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
    device_vector& operator=(const host_vector<T>& other) {
        resize(other.size());
        cudaMemcpy(start, other.data(), count * sizeof(T), cudaMemcpyHostToDevice);
        return *this;
    }
    size_t size() const { return count; }
    T* data() { return start; }
    T& operator[](size_t i) { return start[i]; }
    void clear() { count = 0; }
    void shrink_to_fit() {}
    void swap(device_vector& other) { std::swap(*this, other); }
    void resize(size_t wanted) {
        if (wanted == count) return;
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
inline float curand_uniform(curandState* state) { return curand_uniform_double(state); }
inline float curand_normal(curandState* state) { return curand_normal_double(state); }
inline curandStatus_t curandCreateGenerator(curandGenerator_t* made, int) { *made = new std::mt19937_64; return CURAND_STATUS_SUCCESS; }
inline curandStatus_t curandSetPseudoRandomGeneratorSeed(curandGenerator_t g, uint64_t seed) { g->seed(seed); return CURAND_STATUS_SUCCESS; }
template <class T, class Distribution> curandStatus_t emulated_draws(curandGenerator_t g, T* out, size_t count, Distribution draw) {
    emulator::require_side(out, count * sizeof(T), true);
    emulator::Open open;
    std::generate_n(out, count, [&] { return draw(*g); });
    return CURAND_STATUS_SUCCESS;
}
template <class T> curandStatus_t emulated_uniforms(curandGenerator_t g, T* out, size_t count) {
    return emulated_draws(g, out, count, [](auto& bits) { return 1 - std::generate_canonical<T, 53>(bits); });  // in (0, 1]
}
template <class T> curandStatus_t emulated_normals(curandGenerator_t g, T* out, size_t count, double mean, double sd) {
    if (count % 2) return CURAND_STATUS_LENGTH_NOT_MULTIPLE;
    return emulated_draws(g, out, count, std::normal_distribution<T>(mean, sd));
}
#define curandGenerateUniform emulated_uniforms<float>
#define curandGenerateUniformDouble emulated_uniforms<double>
#define curandGenerateNormal emulated_normals<float>
#define curandGenerateNormalDouble emulated_normals<double>
DOES_NOTHING(curandSetGeneratorOffset, CURAND_STATUS_SUCCESS)
DOES_NOTHING(curandDestroyGenerator, CURAND_STATUS_SUCCESS)
DOES_NOTHING(curandGeneratePoisson, CURAND_STATUS_INTERNAL_ERROR)
