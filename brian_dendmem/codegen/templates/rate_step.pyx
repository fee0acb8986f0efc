{# A rate model's whole step: noise, dendrites, then the soma's generated update. #}
{% extends 'trials.pyx' %}

{% block declarations %}
    void dendmem_normals(float*, int, uint64_t, unsigned int)
    double dendmem_dendrites(int, int32_t*, int32_t*, double*, double*, int32_t*, int32_t*,
                             double*, double*, double, double, double*, int32_t*)
    void* memset(void*, int, size_t)
{% endblock %}

{% block each_trial %}
        if {{read.sigma}} != 0:
            dendmem_normals({{z}} + _first, _size, <uint64_t>{{_noise_key}}[_trial] + {{_noise_salt}}, {{t_in_timesteps if seeded else 0}})
        elif {{z}}[_first] != 0:
            memset({{z}} + _first, 0, _size * sizeof(float))
        {{read.r_total}} = r_total = dendmem_dendrites(
            _size, {{_row}}, {{_reach}}, {{_weight}}, {{v}} + _first, {{k_up}} + _first, {{n_up}} + _first,
            {{_low}} + _first, {{_high}} + _first, {{read.T_up}}, {{read.T_down}},
            {{_seen}} + 2 * _trial, &{{_bad_thresholds}})
{% endblock %}
