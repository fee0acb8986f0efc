{# The spiking cell's step, in three passes over each block of cells: the arguments of every gate,
   the gates in one tight loop, and the rest. That loop vectorises even for a single cell. #}
{% extends 'trials.cpp' %}

{% block maincode %}
{% macro block(cells) %}
        const int _cells = {{cells}}, _gates = ({{gates|length}} * _cells + 15) / 16 * 16;
        alignas(64) float _c[{{gates|length + 1}} * 16], _x[{{gates|length + 1}} * 16];
        for (int _k = 0; _k < 16 && _gates; _k++) _c[_gates - 16 + _k] = _x[_gates - 16 + _k] = 0;
        {
            {{scalar_code['arguments']|autoindent}}
            DENDMEM_INDEPENDENT DENDMEM_ROLLED for (int _cell = 0; _cell < _cells; _cell++) {
                const int _idx = _first + _cell, _vectorisation_idx = _idx;
                {{vector_code['arguments']|autoindent}}
                {% for name in gates %}
                _c[{{loop.index0}} * _cells + _cell] = {{name}}_c;
                _x[{{loop.index0}} * _cells + _cell] = {{name}}_x;
                {% endfor %}
            }
        }
        DENDMEM_ROLLED for (int _k = 0; _k < _gates; _k++) _x[_k] = dendmem_gate(_c[_k], _x[_k]);
        dendmem_cell_normals({{z}} + _first, {{sigma}} + _first, _cells,
                             {{_noise_key}} + _first, {{_noise_salt}}, {{t_in_timesteps if seeded else 0}});
        {{scalar_code['step']|autoindent}}
        DENDMEM_INDEPENDENT DENDMEM_ROLLED for (int _cell = 0; _cell < _cells; _cell++) {
            const int _idx = _first + _cell, _vectorisation_idx = _idx;
            {% for name in gates %}
            const double {{name}} = _x[{{loop.index0}} * _cells + _cell];
            {% endfor %}
            {{vector_code['step']|autoindent}}
        }
{% endmacro %}
    const size_t _vectorisation_idx = -1;
    const int _from = {{_first_trial}}, _to = {{_end_trial}}, _whole = _to - (_to - _from) % 16;
    {# Declared again in each loop, the pointers are read where they are used, not all at once. #}
    {{openmp_pragma('parallel-static')}}
    for (int _first = _from; _first < _whole; _first += 16) {
        DENDMEM_FORGET
        {{pointers_lines|autoindent}}
{{block(16)}}
    }
    {# A function of its own, or a hundred pointers are set up for a loop that runs once. #}
    const auto _single = [&](const int _first) DENDMEM_APART {
        {{pointers_lines|autoindent}}
{{block(1)}}
    };
    for (int _first = _whole; _first < _to; _first++) _single(_first);
{% endblock %}
