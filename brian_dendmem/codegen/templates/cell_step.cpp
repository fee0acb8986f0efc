{# The spiking cell's step. Sixteen cells at a time vectorise across cells, in three passes: the
   arguments of every gate, the gates in one tight loop, and the rest. Each cell that is left over
   vectorises across its dendrites, or their gates if they differ. The arithmetic is the same. #}
{% extends 'trials.cpp' %}

{% block maincode %}
{% macro noise(cells) %}
        dendmem_cell_normals({{z}} + _first, {{sigma}} + _first, {{draws_always}}, {{cells}},
                             {{_noise_key}} + _first, {{_noise_salt}}, {{t_in_timesteps if seeded else 0}});
{% endmacro %}
{% macro find_gates(part, cells) %}
        {% if gates[part] %}
        {% set size = (gates[part]|length * cells + 15) // 16 * 16 %}
        alignas(64) float _c[{{size}}], _x[{{size}}];
        {
            {{scalar_code[part ~ '_gates']|autoindent}}
            DENDMEM_INDEPENDENT DENDMEM_ROLLED for (int _cell = 0; _cell < {{cells}}; _cell++) {
                const int _idx = _first + _cell, _vectorisation_idx = _idx;
                {{vector_code[part ~ '_gates']|autoindent}}
                {% for name in gates[part] %}
                _c[{{loop.index0 * cells}} + _cell] = {{name}}_c;
                _x[{{loop.index0 * cells}} + _cell] = {{name}}_x;
                {% endfor %}
            }
        }
        for (int _k = {{gates[part]|length * cells}}; _k < {{size}}; _k++) _c[_k] = _x[_k] = 0;
        DENDMEM_ROLLED for (int _k = 0; _k < {{size}}; _k++) _x[_k] = dendmem_gate(_c[_k], _x[_k]);
        {% endif %}
{% endmacro %}
    const size_t _vectorisation_idx = -1;
    const int _from = {{_first_block}}, _to = {{_end_block}}, _whole = _to - (_to - _from) % 16;
    {# Declared again in each loop, the pointers are read where they are used, not all at once. #}
    {% if owner|length >= 16 %}
    {{openmp_pragma('parallel-static')}}
    for (int _first = _from; _first < _whole; _first += 16) {
        DENDMEM_FORGET
        {{pointers_lines|autoindent}}
{{find_gates('step', 16)}}
{{noise(16)}}
        {{scalar_code['step']|autoindent}}
        DENDMEM_INDEPENDENT DENDMEM_ROLLED for (int _cell = 0; _cell < 16; _cell++) {
            const int _idx = _first + _cell, _vectorisation_idx = _idx;
            {% for name in gates['step'] %}
            const double {{name}} = _x[{{loop.index0}} * 16 + _cell];
            {% endfor %}
            {{vector_code['step']|autoindent}}
        }
    }
    {% endif %}
    {# A function of its own, or a hundred pointers are set up for a loop that runs once. #}
    const auto _single = [&](const int _first) DENDMEM_APART {
        {{pointers_lines|autoindent}}
        const int _idx = _first, _vectorisation_idx = _idx;
        {% set lanes = (dendrites + 15) // 16 * 16 %}
        {# Spare lanes repeat the last dendrite, so that they hold valid numbers. #}
        {% for each, members in families.items() %}
        alignas(64) double _lanes{{each}}[{{lanes}}] = {
            {% for lane in range(lanes) %}{{get_array_name(members[[lane, dendrites - 1]|min])}}[_idx], {% endfor %}
        };
        {% endfor %}
{{noise(1)}}
        {
            {{scalar_code['dendrite']|autoindent}}
            DENDMEM_INDEPENDENT DENDMEM_ROLLED for (int _lane = 0; _lane < {{lanes}}; _lane++) {
                {% for each in families %}
                const double {{each}} = _lanes{{each}}[_lane];
                {% endfor %}
                {{vector_code['dendrite']|autoindent}}
                {% for each in alike %}
                _lanes{{each}}[_lane] = _new_{{each}};
                {% endfor %}
            }
        }
{{find_gates('rest', 1)}}
        {{scalar_code['rest']|autoindent}}
        {
            {% for name in gates['rest'] %}
            const double {{name}} = _x[{{loop.index0}}];
            {% endfor %}
            {{vector_code['rest']|autoindent}}
        }
        {% for each in alike %}
        {% for member in families[each] %}
        {{get_array_name(member)}}[_idx] = _lanes{{each}}[{{loop.index0}}];
        {% endfor %}
        {% endfor %}
    };
    for (int _first = _whole; _first < _to; _first++) _single(_first);
{% endblock %}
