#include <stdint.h>
// The generator behind rand(), randn() and xi in a protocol's program: the models' own, keyed by
// the trial and drawn many numbers at a time.
namespace dendmem {

struct Stream { uint64_t key; uint32_t refills; int normals_left, uniforms_left; float normals[384]; double uniforms[256]; };
extern Stream stream;
void refill_normals();
void refill_uniforms();

inline double next_normal() {
    if (!stream.normals_left) refill_normals();
    return stream.normals[--stream.normals_left];
}
inline double next_uniform() {
    if (!stream.uniforms_left) refill_uniforms();
    return stream.uniforms[--stream.uniforms_left];
}
inline void seed(uint64_t key) {
    stream.key = ~key;  // the trial's own key serves z
    stream.refills = stream.normals_left = stream.uniforms_left = 0;
}

}  // namespace dendmem

#ifdef DENDMEM_STREAM
{% include 'common.h' %}

{% include 'noise.h' %}

namespace dendmem {
Stream stream;

static uint32_t next_refill() {
    stream.key += !++stream.refills;
    return stream.refills;
}
void refill_normals() {
    const uint32_t refill = next_refill();
    dendmem_normals(stream.normals, 0, stream.normals_left = 384, stream.key, refill);
}
void refill_uniforms() {
    const uint32_t refill = next_refill();
    DENDMEM_INDEPENDENT for (int j = 0; j < 256; j++) {
        uint32_t a = refill, b = j;
        dendmem_threefry<1>(stream.key, &a, &b);
        stream.uniforms[j] = dendmem_bits<double>((uint64_t)a << 20 ^ b >> 12 ^ 0x3FF0000000000000u) - 1;
    }
    stream.uniforms_left = 256;
}
}  // namespace dendmem
#endif
