{# Runs abstract code on the group's current range of blocks, one block after the other. #}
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
{% macro for_elements(scalar_code, vector_code) %}
        _vectorisation_idx = 1
        {{scalar_code|autoindent}}
        _idx = _first
        dendmem_for(_idx, _first, _end)
        _vectorisation_idx = _idx
        {{vector_code|autoindent}}
        dendmem_end_for()
{% endmacro %}
    cdef size_t _block, _first, _end, _size = {{block_size}}
    {% if by_block %}
    for _block in range({{_first_block}}, {{_end_block}}):
        _first, _end = _block * _size, (_block + 1) * _size
        {% for name, array in uniform.items() %}
        {{name}} = {{get_array_name(array)}}[_first]
        {% endfor %}
    {% else %}
    if True:
        _first, _end = {{_first_block}} * _size, {{_end_block}} * _size
    {% endif %}
        {% if 'first' in pieces %}
{{for_elements(scalar_code['first'], vector_code['first'])}}
        {% endif %}
        {% block each_block %}
        {% endblock %}
{{for_elements(scalar_code['main'], vector_code['main'])}}
{% endblock %}
