// Takes the place of a standalone program's run: obeys the commands of engine/engines.py, read
// from standard input, until that closes. Values and durations are thus never compiled in.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <algorithm>
#include <vector>

namespace dendmem {

// `at` gives the storage, after making it that many bytes long if it can be, and if they are not
// negative. On a GPU, a list of events is one of several, and `turn` says which.
struct Store { void* holder; char* (*at)(const Store&, int64_t); const int* turn; };
// A GPU's program keeps each array on the host too. `there` is the one that the model works on.
struct Array { Store there, host; };
struct Time { int64_t* step; double *t, *dt; };
// A group that works on a range of its blocks, of which each trial has so many.
struct Range { Array first, end; int32_t blocks; };
using Code = void (*)();

template <class T> Store store(T*& fixed) {
    return {&fixed, [](const Store& s, int64_t) { return (char*)*(T**)s.holder; }};
}
template <class Vector> Store store(Vector& several, const int& turn) {
    return {&several, [](const Store& s, int64_t) { return (char*)(*(Vector*)s.holder)[*s.turn]; }, &turn};
}
template <class Vector> Store store(Vector& dynamic) {
    return {&dynamic, [](const Store& s, int64_t bytes) {
        Vector& values = *(Vector*)s.holder;
        const size_t count = bytes / (int64_t)sizeof(typename Vector::value_type);
        if (bytes >= 0 && values.size() != count) values.resize(count);
#ifdef __CUDACC__
        return (char*)thrust::raw_pointer_cast(values.data());
#else
        return (char*)values.data();
#endif
    }};
}

struct Program {
    std::vector<Array> arrays;
    std::vector<Code> objects;
    std::vector<Time> clocks;
    std::vector<Range> ranges;
    void (*restart)(uint64_t key);  // drops all spikes, and seeds the generator
    Code prepare;                   // tells the spike queues of the synapses and their delays
    Code multistep;                 // the object that can take `further_steps` in one call, or null
    Array further_steps;
};
void serve(const Program& program);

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
static void finish() { check(cudaDeviceSynchronize()); }
static char* allocate(size_t bytes) { void* p; check(cudaMalloc(&p, bytes + 1)); return (char*)p; }
static void release(char* p) { check(cudaFree(p)); }
static void copy_in(char* to, const void* from, size_t bytes) { check(cudaMemcpy(to, from, bytes, cudaMemcpyHostToDevice)); }
static void copy_out(void* to, const char* from, size_t bytes) { check(cudaMemcpy(to, from, bytes, cudaMemcpyDeviceToHost)); }
static void copy_rows(char* to, size_t to_pitch, const char* from, size_t pitch, size_t bytes, size_t rows) {
    check(cudaMemcpy2D(to, to_pitch, from, pitch, bytes, rows, cudaMemcpyDeviceToDevice));
}
#else
static void finish() {}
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
    if (array.there.holder) copy_in(array.there.at(array.there, bytes), data, bytes);
    if (array.host.holder) memcpy(array.host.at(array.host, bytes), data, bytes);
}
static void set(const Array& array, int32_t value) { set(array, &value, sizeof value); }

// Receives `count` pieces of `bytes` each, and repeats each piece `times` in a row.
static void receive_array(const Array& array) {
    size_t count = number(), bytes = number(), times = number(), run = bytes * times;
    static std::vector<char> data;
    data.resize(count * run + bytes);  // with room for a piece that is repeated no times
    for (char* piece = data.data(), *end = piece + count * run; count--; piece = std::min(piece + run, end)) {
        receive(piece, bytes);
        for (size_t done = bytes; done < run; done *= 2) memcpy(piece + done, piece, std::min(done, run - done));
    }
    set(array, data.data(), data.size() - bytes);
}

struct Call { Code run; int64_t first, period, next; };
// Copies `bytes` at each of `offsets` within a trial's `stride`. Without offsets it logs events.
struct Tap {
    Store source;
    int64_t first, period, samples, stride, bytes, next, taken;
    std::vector<int64_t> offsets;
    std::vector<int64_t> log;
    char* out;

    int64_t row() const { return offsets.size() * bytes; }

    void take(int64_t step, int64_t from_trial, int64_t to_trial) {
        const char* from = source.at(source, -1);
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

static std::vector<Call> receive_calls(const std::vector<Code>& objects) {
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
                           const std::vector<Tap>& taps, int64_t step, int64_t stop, Code multistep) {
    if (dynamics.size() != 1 || dynamics[0].run != multistep || dynamics[0].period != 1) return 0;
    for (const Call& call : observers) stop = std::min(stop, call.next);
    for (const Tap& tap : taps) stop = std::min(stop, tap.next);
    return std::min<int64_t>(stop - step - 1, 999);  // a display's GPU allows only short launches
}

static void advance(const Program& program) {
    const int64_t start = number(), stop = number(), trials = number(), tile = number();
    std::vector<int64_t> strides(program.clocks.size());
    receive(strides.data(), strides.size() * sizeof(int64_t));
    std::vector<Call> dynamics = receive_calls(program.objects), observers = receive_calls(program.objects);
    std::vector<Tap> taps(number());
    for (Tap& tap : taps) {
        tap = {program.arrays[number()].there, number(), number(), number(), number(), number(), 0, 0, {}, {}, nullptr};
        tap.offsets.resize(number());
        receive(tap.offsets.data(), tap.offsets.size() * sizeof(int64_t));
        tap.out = allocate(trials * tap.samples * tap.row());
    }
    const auto set_time = [&](int64_t step) {
        for (size_t c = 0; c < strides.size(); c++) {
            const Time& clock = program.clocks[c];
            *clock.step = strides[c] == 1 ? step : (step + strides[c] - 1) / strides[c];
            *clock.t = *clock.step * *clock.dt;
        }
    };
    static int32_t further = 0;
    // A tile of trials takes all its steps before the next begins, and so stays in cache.
    for (int64_t first = 0; first < trials; first += tile) {
        const int64_t end = std::min(first + tile, trials);
        for (const Range& range : program.ranges) {
            set(range.first, first * range.blocks);
            set(range.end, end * range.blocks);
        }
        for (Call& call : dynamics) call.next = call.first;
        for (Call& call : observers) call.next = call.first;
        for (Tap& tap : taps) { tap.next = tap.first; tap.taken = 0; }
        set_time(start);
        for (int64_t step = start; step < stop;) {
            if (program.multistep) {
                const int32_t quiet = quiet_steps(dynamics, observers, taps, step, stop, program.multistep);
                if (quiet != further || step == start) set(program.further_steps, further = quiet);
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
    finish();
    fputc(0, replies);
}

static void send_arrays(const Program& program) {
    std::vector<int64_t> wanted(2 * number());  // all read first, or both ends could wait to write
    receive(wanted.data(), wanted.size() * sizeof(int64_t));
    for (size_t k = 0; k < wanted.size(); k += 2) {
        const Store& there = program.arrays[wanted[k]].there;
        reply(there.at(there, -1), wanted[k + 1]);
    }
}

void serve(const Program& program) {
    for (;; fflush(replies)) {
        switch (number()) {
            case 0: receive_array(program.arrays[number()]); break;
            case 1: send_arrays(program); break;
            case 2: advance(program); break;
            case 3: program.restart(number()); break;
            case 4: program.prepare(); break;
        }
    }
}
#endif

}  // namespace dendmem

#if defined(DENDMEM_SERVER) && !defined(__CUDACC__)
// Brian2's arrays then start on a cache line, so that no vector straddles two.
void* operator new[](size_t bytes) { return aligned_alloc(64, bytes / 64 * 64 + 64); }
#endif
