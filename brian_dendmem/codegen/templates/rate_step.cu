{# USES_VARIABLES { N } #}
{# A rate model's whole step, with a block of threads for each ring. Where nothing else is due,
   the runner asks for several steps in one launch. #}
{% extends 'trials.cu' %}
{% set _threads = [(block_size + 63) // 64 * 32, 256]|min %}

{% block define_N %}
    const int _N = {{owner|length // block_size * _threads}};
{% endblock %}

{% block prepare_kernel %}
    const int num_blocks = {{owner|length // block_size}}, num_threads = {{_threads}};
{% endblock %}

{% block kernel_maincode %}
{% macro for_elements(piece) %}
        {
            const int _N = {{owner|length}};  // brian2cuda's stride between two random calls
            {{scalar_code[piece]|autoindent}}
            for (int _idx = _first + tid; _idx < _first + _size; _idx += {{_threads}}) {
                const int _vectorisation_idx = _idx;
                {{vector_code[piece]|autoindent}}
            }
        }
        __syncthreads();
{% endmacro %}
    const int _size = {{block_size}}, _block = bid, _first = _block * _size;
    if (_block < {{_first_block}} || _block >= {{_end_block}}) return;
    {% for name, array in uniform.items() %}
    {{c_data_type(array.dtype)}} {{name}} = {{get_array_name(array)}}[_first];
    {% endfor %}
    const int64_t _launched = {{t_in_timesteps}}, _until = _launched + 1 + {{_further_steps}};
    for (int64_t _step = _launched; _step < _until; _step++) {
        {# The launch passes the clock by value; these take its place. #}
        const double _time = _step * {{dt}};
        const int64_t* {{get_array_name(variables.t_in_timesteps)}} = &_step;
        const double* {{get_array_name(variables.t)}} = &_time;
{{for_elements('first')}}
        {% include 'rate_call.h' %}

        if (tid == 0) {{read.r_total}} = r_total;
{{for_elements('main')}}
    }
{% endblock %}
