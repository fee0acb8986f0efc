{# Runs abstract code on the group's current range of trials, one trial after the other. #}
{% extends 'common_group.cpp' %}

{% block extra_headers %}
{% for header in headers %}
{% include header %}

{% endfor %}
{% endblock %}

{% block maincode %}
    const int _size = {{trial_size}}, _trial_from = {{_first_trial}} * {{parts}}, _trial_to = {{_end_trial}} * {{parts}};
    {% if by_trial %}
    {{openmp_pragma('parallel-static')}}
    for (int _trial = _trial_from; _trial < _trial_to; _trial++) {
        const int _first = _trial * _size, _end = _first + _size;
        {% for name, (array, index) in trial_values.items() %}
        {{c_data_type(array.dtype)}} {{name}} = {{get_array_name(array)}}[{{index}}];
        {% endfor %}
    {% else %}
    {
        const int _first = _trial_from * _size, _end = _trial_to * _size;
    {% endif %}
        {% block each_trial %}
        {% endblock %}
        const size_t _vectorisation_idx = -1;
        {{scalar_code|autoindent}}
        DENDMEM_INDEPENDENT for (int _idx = _first; _idx < _end; _idx++) {
            {% block each_neuron %}
            {% endblock %}
            const size_t _vectorisation_idx = _idx;
            {{vector_code|autoindent}}
        }
    }
{% endblock %}
