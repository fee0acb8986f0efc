// Takes the place of a standalone program's run: obeys the commands of running/engine.py, read
// from standard input, until that closes. Values and durations are thus never compiled in.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <vector>

namespace dendmem {

// `grow` gives the array's storage, after making room for that many bytes if it can.
struct Array { void* array; char* (*grow)(void*, size_t); };
struct Time { int64_t* step; double *t, *dt; };

template <class T> Array array(T*& fixed) {
    return {&fixed, [](void* a, size_t) { return (char*)*(T**)a; }};
}
template <class T> Array array(std::vector<T>& dynamic) {
    return {&dynamic, [](void* a, size_t bytes) {
        std::vector<T>& values = *(std::vector<T>*)a;
        if (values.size() * sizeof(T) < bytes) values.resize(bytes / sizeof(T));
        return (char*)values.data();
    }};
}

// The first clock is the model's. The others tick every `stride` of its steps.
void serve(const std::vector<Array>& arrays, const std::vector<void (*)()>& objects,
           const std::vector<Time>& clocks, int32_t* first_trial, int32_t* end_trial);

#ifdef DENDMEM_SERVER
static FILE* replies;

static void receive(void* into, size_t bytes) {
    if (fread(into, 1, bytes, stdin) != bytes) _exit(0);
}
static int64_t number() {
    int64_t value;
    receive(&value, sizeof value);
    return value;
}

struct Call { void (*run)(); int64_t first, period, next; };
// Copies `bytes` at each of `offsets` within a trial's `stride`. Without offsets it logs events.
struct Tap {
    const char* from;
    int64_t first, period, samples, stride, bytes, next, taken;
    std::vector<int64_t> offsets;
    std::vector<char> out;

    void take(int64_t step, int from_trial, int to_trial) {
        if (offsets.empty()) {
            const int32_t* events = (const int32_t*)from;
            for (int e = 0; e < events[stride]; e++) {
                const int64_t event[2] = {events[e], step};
                out.insert(out.end(), (const char*)event, (const char*)(event + 2));
            }
            return;
        }
        for (int64_t trial = from_trial; trial < to_trial; trial++)
            for (size_t k = 0; k < offsets.size(); k++)
                memcpy(&out[((trial * samples + taken) * offsets.size() + k) * bytes],
                       from + trial * stride + offsets[k], bytes);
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

void serve(const std::vector<Array>& arrays, const std::vector<void (*)()>& objects,
           const std::vector<Time>& clocks, int32_t* first_trial, int32_t* end_trial) {
    replies = fdopen(dup(1), "wb");
    dup2(2, 1);
    for (;;) {
        const int64_t command = number();
        if (command != 2) {
            const Array& array = arrays[number()];
            const size_t bytes = number();
            if (command == 0) { receive(array.grow(array.array, bytes), bytes); continue; }
            fwrite(array.grow(array.array, 0), 1, bytes, replies);
            fflush(replies);
            continue;
        }
        const int64_t start = number(), stop = number(), trials = number(), tile = number();
        std::vector<Call> dynamics = receive_calls(objects), observers = receive_calls(objects);
        std::vector<Tap> taps(number());
        for (Tap& tap : taps) {
            const Array& array = arrays[number()];
            tap = {array.grow(array.array, 0), number(), number(), number(), number(), number(), 0, 0, {}, {}};
            tap.offsets.resize(number());
            receive(tap.offsets.data(), tap.offsets.size() * sizeof(int64_t));
            tap.out.resize(trials * tap.samples * tap.offsets.size() * tap.bytes);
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
            *first_trial = first;
            *end_trial = first + tile < trials ? first + tile : trials;
            for (Call& call : dynamics) call.next = call.first;
            for (Call& call : observers) call.next = call.first;
            for (Tap& tap : taps) { tap.next = tap.first; tap.taken = 0; }
            set_time(start);
            for (int64_t step = start; step < stop;) {
                run_due(dynamics, step);
                set_time(++step);
                run_due(observers, step);
                for (Tap& tap : taps)
                    if (tap.next == step) { tap.take(step, *first_trial, *end_trial); tap.next += tap.period; }
            }
        }
        for (const Tap& tap : taps) {
            const int64_t bytes = tap.out.size();
            fwrite(&bytes, sizeof bytes, 1, replies);
            fwrite(tap.out.data(), 1, bytes, replies);
        }
        fputc(0, replies);
        fflush(replies);
    }
}
#endif

}  // namespace dendmem

#ifdef DENDMEM_SERVER
// Brian2's arrays then start on a cache line, so that no vector straddles two.
void* operator new[](size_t bytes) { return aligned_alloc(64, bytes / 64 * 64 + 64); }
#endif
