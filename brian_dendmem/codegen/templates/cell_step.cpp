{# The spiking cells' step, for a ring or a stretch of single cells at a time. It vectorises across
   cells, within a loop over the dendrites. #}
{% extends 'trials.cpp' %}

{% block maincode %}
    {% set independent, own, stride, wait = 'DENDMEM_INDEPENDENT DENDMEM_ROLLED', 0, 1, '' %}
    {% set count_spike = '_spikes_so_far++' %}
    {% set lanes = 8 %}
    const size_t _vectorisation_idx = -1;
    {% for kind in kinds %}
    static const int _numbers{{loop.index0}}[] = { {{kind.numbers|join(', ')}} }, _offsets{{loop.index0}}[] = { {{kind.offsets|join(', ')}} };
    {% for name, row in kind.rows.items() %}
    static {{c_data_type(row.dtype)}}* const _rows{{name}}[] = { {{row.addresses|join(', ')}} };
    {% endfor %}
    {% endfor %}
    const int _size = {{block_size}}, _from = {{_first_block}} * _size, _to = {{_end_block}} * _size;
    {{openmp_pragma('parallel-static')}}
    for (int _first = _from; _first < _to; _first += {{stretch}}) {
        const int _end = _first + {{stretch}} < _to ? _first + {{stretch}} : _to;
        const int _whole = _end - (_end - _first) % {{lanes}};
        int _spikes_so_far = 0, _spikes_before = 0;
        dendmem_ring_normals({{z}} + _first, {{sigma}} + _first, {{draws_always}}, _end - _first, _size,
                             {{_noise_key}} + _first / _size, {{_noise_salt}}, {{t_in_timesteps if seeded else 0}});
{% include 'cell_passes.h' %}

    }
{% endblock %}
