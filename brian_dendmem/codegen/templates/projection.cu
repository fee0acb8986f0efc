{# USES_VARIABLES { N } #}
{# A projection's weighted sums and then its code, with a block of threads for each ring. #}
{% extends 'trials.cu' %}
{% set _threads = 128 %}

{% block define_N %}
    const int _N = {{owner|length // block_size * _threads}};
{% endblock %}

{% block prepare_kernel %}
    const int num_blocks = {{owner|length // block_size}}, num_threads = {{_threads}};
{% endblock %}

{% block kernel_maincode %}
    const int _size = {{block_size}}, _block = bid, _first = _block * _size;
    {% include 'projection_call.h' %}

    {{scalar_code['main']|autoindent}}
    for (int _idx = _first + tid; _idx < _first + _size; _idx += {{_threads}}) {
        {{vector_code['main']|autoindent}}
    }
{% endblock %}
