{# Runs abstract code on the group's current range of blocks, one block after the other. #}
{% extends 'common_group.cpp' %}

{% block extra_headers %}
{% for header in headers %}
{% include header %}

{% endfor %}
{% endblock %}

{% block maincode %}
    const int _size = {{block_size}}, _block_from = {{_first_block}}, _block_to = {{_end_block}};
    {% if by_block %}
    {{openmp_pragma('parallel-static')}}
    for (int _block = _block_from; _block < _block_to; _block++) {
        const int _first = _block * _size, _end = _first + _size;
        {% for name, array in uniform.items() %}
        {{c_data_type(array.dtype)}} {{name}} = {{get_array_name(array)}}[_first];
        {% endfor %}
    {% else %}
    {
        const int _first = _block_from * _size, _end = _block_to * _size;
    {% endif %}
        {% block each_block %}
        {% endblock %}
        const size_t _vectorisation_idx = -1;
        {{scalar_code['main']|autoindent}}
        DENDMEM_INDEPENDENT for (int _idx = _first; _idx < _end; _idx++) {
            {% block each_element %}
            {% endblock %}
            const size_t _vectorisation_idx = _idx;
            {{vector_code['main']|autoindent}}
        }
    }
{% endblock %}
