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
// `there` is what the model works on. A GPU's program has a copy on the host, if code there reads it.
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

{% include 'memory.h' %}


static void receive(void* into, size_t bytes) {
    if (fread(into, 1, bytes, stdin) != bytes) _exit(0);
}
static int64_t number() {
    int64_t value;
    receive(&value, sizeof value);
    return value;
}
static void reply(const char* from, size_t bytes) { fwrite(readable(from, bytes), 1, bytes, replies); }

// Sets an array to `count` pieces of `bytes` each, with each piece `times` in a row.
static void set(const Array& array, const void* data, size_t count, size_t bytes, size_t times) {
    static Buffer sent;
    const size_t run = times * bytes;
    const auto into = [&](const Store& store, const void* from) {
        return Pieces{store.at(store, count * run), (const char*)from, nullptr, count, times, bytes, run, bytes};
    };
    if (array.host.holder) copy_on_host(into(array.host, data));
    if (!array.there.holder) return;
    if (times == 1) copy_in(array.there.at(array.there, count * bytes), data, count * bytes);
    else copy(into(array.there, visible(data, count * bytes, sent)));
}
static void set(const Array& array, int32_t value) { set(array, &value, 1, sizeof value, 1); }

static void receive_array(const Array& array) {
    const size_t count = number(), bytes = number(), times = number();
    static std::vector<char> data;
    data.resize(count * bytes);
    receive(data.data(), data.size());
    set(array, data.data(), count, bytes, times);
}

struct Call { Code run; int64_t first, period, next; };
// Copies `bytes` at each of `offsets` within a trial's `stride`. Without offsets it logs events.
struct Tap {
    Store source;
    int64_t first, period, samples, stride, bytes, next, taken;
    std::vector<int64_t> offsets;
    const int64_t* visible_offsets;
    Buffer out, for_offsets;
    EventLog log;

    size_t row() const { return offsets.size() * bytes; }

    void receive_from(const Program& program, int64_t trials) {
        source = program.arrays[number()].there;
        for (int64_t* field : {&first, &period, &samples, &stride, &bytes}) *field = number();
        offsets.resize(number());
        receive(offsets.data(), offsets.size() * sizeof(int64_t));
        visible_offsets = (const int64_t*)visible(offsets.data(), offsets.size() * sizeof(int64_t), for_offsets);
        out.room(trials * samples * row());
    }
    void take(int64_t step, size_t from_trial, size_t to_trial) {
        const char* from = source.at(source, -1);
        if (offsets.empty()) return log.add((const int32_t*)from, stride, step);
        copy({out.start + (from_trial * samples + taken++) * row(), from + from_trial * stride, visible_offsets,
              to_trial - from_trial, offsets.size(), (size_t)bytes, samples * row(), (size_t)stride});
    }
    void answer(int64_t trials) {
        log.close();
        const int64_t logged = log.entries.size() * sizeof(int64_t), sampled = trials * samples * row();
        const int64_t total = logged + sampled;
        fwrite(&total, sizeof total, 1, replies);
        fwrite(log.entries.data(), 1, logged, replies);
        reply(out.start, sampled);
        log.entries.clear();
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
                           const std::vector<Tap*>& taps, int64_t step, int64_t stop, Code multistep) {
    for (const Call& call : dynamics)
        if (call.run != multistep) stop = std::min(stop, call.next);
    for (const Call& call : observers) stop = std::min(stop, call.next);
    for (const Tap* tap : taps) stop = std::min(stop, tap->next);
    return std::clamp<int64_t>(stop - step - 1, 0, 999);  // a display's GPU allows only short launches
}

static void advance(const Program& program) {
    const int64_t start = number(), stop = number(), trials = number(), tile = number();
    std::vector<int64_t> strides(program.clocks.size());
    receive(strides.data(), strides.size() * sizeof(int64_t));
    std::vector<Call> dynamics = receive_calls(program.objects), observers = receive_calls(program.objects);
    static std::vector<Tap> kept;  // with their buffers
    std::vector<Tap*> taps(number());
    kept.resize(std::max(kept.size(), taps.size()));
    for (size_t k = 0; k < taps.size(); k++) (taps[k] = &kept[k])->receive_from(program, trials);
    const auto set_time = [&](int64_t step) {
        for (size_t c = 0; c < strides.size(); c++) {
            const Time& clock = program.clocks[c];
            *clock.step = strides[c] == 1 ? step : (step + strides[c] - 1) / strides[c];
            *clock.t = *clock.step * *clock.dt;
        }
    };
    const auto stepper = std::find_if(dynamics.begin(), dynamics.end(), [&](const Call& call) {
        return call.run == program.multistep && call.period == 1;
    });
    int32_t further = 0;
    // A tile of trials takes all its steps before the next begins, and so stays in cache.
    for (int64_t first = 0; first < trials; first += tile) {
        const int64_t end = std::min(first + tile, trials);
        for (const Range& range : program.ranges) {
            set(range.first, first * range.blocks);
            set(range.end, end * range.blocks);
        }
        for (Call& call : dynamics) call.next = call.first;
        for (Call& call : observers) call.next = call.first;
        for (Tap* tap : taps) { tap->next = tap->first; tap->taken = 0; }
        set_time(start);
        for (int64_t step = start; step < stop;) {
            if (stepper != dynamics.end()) {
                const int32_t quiet = quiet_steps(dynamics, observers, taps, step, stop, program.multistep);
                if (quiet != further || step == start) set(program.further_steps, further = quiet);
            }
            run_due(dynamics, step);
            if (further) stepper->next += further;
            set_time(step += 1 + further);
            run_due(observers, step);
            for (Tap* tap : taps)
                if (tap->next == step) { tap->take(step, first, end); tap->next += tap->period; }
        }
    }
    for (Tap* tap : taps) tap->answer(trials);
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
