{# USES_VARIABLES { N } #}
{# Runs abstract code on the group's current range of blocks, with a thread for each element. #}
{% extends 'common_group.cu' %}

{% block extra_headers %}
{% for header in headers %}
{% include header %}

{% endfor %}
{% endblock %}

{% block kernel_maincode %}
    const int _size = {{block_size}}, _block = _idx / _size, _first = _block * _size;
    if (_block < {{_first_block}} || _block >= {{_end_block}}) return;
    {% for name, array in uniform.items() %}
    const {{c_data_type(array.dtype)}} {{name}} = {{get_array_name(array)}}[_first];
    {% endfor %}
    {% block each_element %}
    {% endblock %}
    {{scalar_code['main']|autoindent}}
    {
        {{vector_code['main']|autoindent}}
    }
{% endblock %}
