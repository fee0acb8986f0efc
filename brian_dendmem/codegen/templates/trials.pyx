{# Runs abstract code on the group's current range of trials, one trial after the other. #}
{% extends 'common_group.pyx' %}

{% block template_support_code %}
cdef extern from *:
    r"""
// After Cython's error check for each array, GCC would guess that the loop is never reached.
#pragma GCC optimize("no-guess-branch-probability")
{% for header in headers %}
{% include header %}

{% endfor %}
// Cython has no way to put a pragma before its own loops.
#define dendmem_for(i, first, end) DENDMEM_INDEPENDENT for (i = first; i < end; i++) {
#define dendmem_end_for() }
    """
    void dendmem_for(size_t, size_t, size_t)
    void dendmem_end_for()
{% block declarations %}
{% endblock %}
{% if only_float_division %}
@_cython.cdivision(True)  # a check for zero at each division would stop the loop from vectorising
{% endif %}
{% endblock %}

{% block maincode %}
    cdef size_t _trial, _first, _end, _size = {{trial_size}}
    {% if by_trial %}
    for _trial in range({{_first_trial}} * {{parts}}, {{_end_trial}} * {{parts}}):
        _first, _end = _trial * _size, (_trial + 1) * _size
        {% for name, (array, index) in trial_values.items() %}
        {{name}} = {{get_array_name(array)}}[{{index}}]
        {% endfor %}
    {% else %}
    if True:
        _first, _end = {{_first_trial}} * {{parts}} * _size, {{_end_trial}} * {{parts}} * _size
    {% endif %}
        {% block each_trial %}
        {% endblock %}
        _vectorisation_idx = 1
        {{scalar_code|autoindent}}
        _idx = _first
        dendmem_for(_idx, _first, _end)
        _vectorisation_idx = _idx
        {{vector_code|autoindent}}
        dendmem_end_for()
{% endblock %}
