// Takes the place of a standalone program's run: obeys the commands of running/engines.py, read
// from standard input, until that closes. Values and durations are thus never compiled in.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <algorithm>
#include <vector>

namespace dendmem {

// `grow` gives the array's storage, after making room for that many bytes if it can.
struct Array { void* array; char* (*grow)(void*, size_t); bool on_gpu; };
struct Time { int64_t* step; double *t, *dt; };
// `multistep` is the object that can take further steps in one call, or null.
struct Range { Array first_trial, end_trial, further_steps; void (*multistep)(); };

template <class T> Array array(T*& fixed, bool on_gpu) {
    return {&fixed, [](void* a, size_t) { return (char*)*(T**)a; }, on_gpu};
}
template <class Vector> Array dynamic_array(Vector& dynamic, bool on_gpu) {
    return {&dynamic, [](void* a, size_t bytes) {
        Vector& values = *(Vector*)a;
        const size_t count = bytes / sizeof(typename Vector::value_type);
        if (values.size() < count) values.resize(count);
#ifdef __CUDACC__
        return (char*)thrust::raw_pointer_cast(values.data());
#else
        return (char*)values.data();
#endif
    }, on_gpu};
}

// The first clock is the model's. The others tick every `stride` of its steps.
void serve(const std::vector<Array>& arrays, const std::vector<void (*)()>& objects,
           const std::vector<Time>& clocks, const Range& range);

#ifdef DENDMEM_SERVER
// Opened before main begins, so that nothing that Brian2 prints can be taken for a reply.
static FILE* const replies = [] {
    FILE* stream = fdopen(dup(1), "wb");
    return freopen("/dev/null", "w", stdout) ? stream : nullptr;
}();

// The model's memory: the GPU's, or this process's own.
#ifdef __CUDACC__
static void check(cudaError_t status) {
    if (status == cudaSuccess) return;
    fprintf(stderr, "CUDA: %s\n", cudaGetErrorString(status));
    _exit(3);
}
static char* allocate(size_t bytes) { void* p; check(cudaMalloc(&p, bytes + 1)); return (char*)p; }
static void release(char* p) { check(cudaFree(p)); }
static void copy_in(char* to, const void* from, size_t bytes) { check(cudaMemcpy(to, from, bytes, cudaMemcpyHostToDevice)); }
static void copy_out(void* to, const char* from, size_t bytes) { check(cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToHost)); }
static void copy_rows(char* to, size_t to_pitch, const char* from, size_t pitch, size_t bytes, size_t rows) {
    check(cudaMemcpy2D(to, to_pitch, from, pitch, bytes, rows, cudaMemcpyDeviceToDevice));
}
#else
static char* allocate(size_t bytes) { return (char*)malloc(bytes + 1); }
static void release(char* p) { free(p); }
static void copy_in(char* to, const void* from, size_t bytes) { memcpy(to, from, bytes); }
static void copy_out(void* to, const char* from, size_t bytes) { memcpy(to, from, bytes); }
static void copy_rows(char* to, size_t to_pitch, const char* from, size_t pitch, size_t bytes, size_t rows) {
    for (size_t row = 0; row < rows; row++) memcpy(to + row * to_pitch, from + row * pitch, bytes);
}
#endif

static void receive(void* into, size_t bytes) {
    if (fread(into, 1, bytes, stdin) != bytes) _exit(0);
}
static int64_t number() {
    int64_t value;
    receive(&value, sizeof value);
    return value;
}
static void reply(const char* from, size_t bytes) {
#ifdef __CUDACC__
    std::vector<char> data(bytes);
    copy_out(data.data(), from, bytes);
    from = data.data();
#endif
    fwrite(from, 1, bytes, replies);
}
static void set(const Array& array, const void* data, size_t bytes) {
    if (array.on_gpu) copy_in(array.grow(array.array, bytes), data, bytes);
    else memcpy(array.grow(array.array, bytes), data, bytes);
}
static void set(const Array& array, int32_t value) { set(array, &value, sizeof value); }

// Receives `count` pieces of `bytes` each, and repeats each piece `times` in a row.
static void receive_array(const Array& array) {
    const size_t count = number(), bytes = number(), times = number(), run = bytes * times;
    static std::vector<char> data;
    data.resize(count * run);
    for (char* piece = data.data(); piece < data.data() + data.size(); piece += run) {
        receive(piece, bytes);
        for (size_t done = bytes; done < run; done *= 2) memcpy(piece + done, piece, std::min(done, run - done));
    }
    set(array, data.data(), data.size());
}

struct Call { void (*run)(); int64_t first, period, next; };
// Copies `bytes` at each of `offsets` within a trial's `stride`. Without offsets it logs events.
struct Tap {
    const char* from;
    int64_t first, period, samples, stride, bytes, next, taken;
    std::vector<int64_t> offsets;
    std::vector<int64_t> log;
    char* out;

    int64_t row() const { return offsets.size() * bytes; }

    void take(int64_t step, int64_t from_trial, int64_t to_trial) {
        if (offsets.empty()) {
            int32_t count;
            copy_out(&count, from + stride * sizeof count, sizeof count);
            if (!count) return;
            std::vector<int32_t> elements(count);
            copy_out(elements.data(), from, count * sizeof count);
            for (int32_t element : elements) log.insert(log.end(), {element, step});
            return;
        }
        for (size_t k = 0; k < offsets.size(); k++)
            copy_rows(out + (from_trial * samples + taken) * row() + k * bytes, samples * row(),
                      from + from_trial * stride + offsets[k], stride, bytes, to_trial - from_trial);
        taken++;
    }
};

static std::vector<Call> receive_calls(const std::vector<void (*)()>& objects) {
    std::vector<Call> calls(number());
    for (Call& call : calls) call = {objects[number()], number(), number(), 0};
    return calls;
}

static inline void run_due(std::vector<Call>& calls, int64_t step) {
    for (Call& call : calls)
        if (call.next == step) { call.run(); call.next += call.period; }
}

// How many steps after `step` nothing but `multistep` is due.
static int64_t quiet_steps(const std::vector<Call>& dynamics, const std::vector<Call>& observers,
                           const std::vector<Tap>& taps, int64_t step, int64_t stop, const Range& range) {
    if (dynamics.size() != 1 || dynamics[0].run != range.multistep) return 0;
    for (const Call& call : observers) stop = std::min(stop, call.next);
    for (const Tap& tap : taps) stop = std::min(stop, tap.next);
    return std::min<int64_t>(stop - step - 1, 999);  // a display's GPU allows only short launches
}

void serve(const std::vector<Array>& arrays, const std::vector<void (*)()>& objects,
           const std::vector<Time>& clocks, const Range& range) {
    for (int32_t further = 0;; fflush(replies)) {
        const int64_t command = number();
        if (command == 0) { receive_array(arrays[number()]); continue; }
        if (command == 1) {
            const Array& array = arrays[number()];
            reply(array.grow(array.array, 0), number());
            continue;
        }
        const int64_t start = number(), stop = number(), trials = number(), tile = number();
        std::vector<Call> dynamics = receive_calls(objects), observers = receive_calls(objects);
        std::vector<Tap> taps(number());
        for (Tap& tap : taps) {
            const Array& array = arrays[number()];
            tap = {array.grow(array.array, 0), number(), number(), number(), number(), number(), 0, 0, {}, {}, nullptr};
            tap.offsets.resize(number());
            receive(tap.offsets.data(), tap.offsets.size() * sizeof(int64_t));
            tap.out = allocate(trials * tap.samples * tap.row());
        }
        std::vector<int64_t> strides;
        for (const Time& clock : clocks) strides.push_back(*clock.dt / *clocks[0].dt + 0.5);
        const auto set_time = [&](int64_t step) {
            for (size_t c = 0; c < clocks.size(); c++) {
                *clocks[c].step = c ? (step + strides[c] - 1) / strides[c] : step;
                *clocks[c].t = *clocks[c].step * *clocks[c].dt;
            }
        };
        // A tile of trials takes all its steps before the next begins, and so stays in cache.
        for (int64_t first = 0; first < trials; first += tile) {
            const int64_t end = std::min(first + tile, trials);
            set(range.first_trial, first);
            set(range.end_trial, end);
            for (Call& call : dynamics) call.next = call.first;
            for (Call& call : observers) call.next = call.first;
            for (Tap& tap : taps) { tap.next = tap.first; tap.taken = 0; }
            set_time(start);
            for (int64_t step = start; step < stop;) {
                if (range.multistep) {
                    const int32_t quiet = quiet_steps(dynamics, observers, taps, step, stop, range);
                    if (quiet != further) set(range.further_steps, further = quiet);
                }
                run_due(dynamics, step);
                if (further) dynamics[0].next += further;
                set_time(step += 1 + further);
                run_due(observers, step);
                for (Tap& tap : taps)
                    if (tap.next == step) { tap.take(step, first, end); tap.next += tap.period; }
            }
        }
        for (const Tap& tap : taps) {
            const int64_t logged = tap.log.size() * sizeof(int64_t), sampled = trials * tap.samples * tap.row();
            const int64_t bytes = logged + sampled;
            fwrite(&bytes, sizeof bytes, 1, replies);
            fwrite(tap.log.data(), 1, logged, replies);
            reply(tap.out, sampled);
            release(tap.out);
        }
        char last;
        copy_out(&last, range.end_trial.grow(range.end_trial.array, 0), 1);  // waits for the GPU
        fputc(0, replies);
    }
}
#endif

}  // namespace dendmem

#if defined(DENDMEM_SERVER) && !defined(__CUDACC__)
// Brian2's arrays then start on a cache line, so that no vector straddles two.
void* operator new[](size_t bytes) { return aligned_alloc(64, bytes / 64 * 64 + 64); }
#endif
