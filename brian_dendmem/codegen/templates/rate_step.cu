{# USES_VARIABLES { N } #}
{# A rate model's whole step, with `threads` for each ring. Where nothing else is due, the runner
   asks for several steps in one launch, through which the arrays in `staged` stay in shared memory. #}
{% extends 'trials.cu' %}
{% set _width = threads if threads > 1 else 128 %}
{% set _all_threads = owner|length // block_size * threads %}

{% block define_N %}
    const int _N = {{_all_threads}};
{% endblock %}

{% block prepare_kernel %}
    const int num_blocks = {{(_all_threads + _width - 1) // _width}}, num_threads = {{_width}};
{% endblock %}

{% block kernel_maincode %}
{% macro for_elements(piece) %}
            {
                const int _N = {{owner|length}};  // brian2cuda's stride between two random calls
                {{scalar_code[piece]|autoindent}}
                for (int _idx = _first + _own; _idx < _first + _size; _idx += {{threads}}) {
                    const int _vectorisation_idx = _idx;
                    {{vector_code[piece]|autoindent}}
                }
            }
{% endmacro %}
    const int _size = {{block_size}}, _block = {{'bid' if threads > 1 else '_idx'}}, _first = _block * _size;
    const int _own = {{'tid' if threads > 1 else 0}};
    if (_block < {{_first_block}} || _block >= {{_end_block}}) return;
    {% for name, array in uniform.items() %}
    {{c_data_type(array.dtype)}} {{name}} = {{get_array_name(array)}}[_first];
    {% endfor %}
    {% for name in staged %}
    __shared__ {{c_data_type(variables[name].dtype)}} _near{{name}}[_size];
    for (int _j = _own; _j < _size; _j += {{threads}}) _near{{name}}[_j] = {{get_array_name(variables[name])}}[_first + _j];
    {% endfor %}
    const int64_t _launched = {{t_in_timesteps}}, _until = _launched + 1 + {{_further_steps}};
    for (int64_t _step = _launched; _step < _until; _step++) {
        {# These take the place of the clock, which the launch passes by value, and of those arrays. #}
        const double _time = _step * {{dt}};
        const int64_t* {{get_array_name(variables.t_in_timesteps)}} = &_step;
        const double* {{get_array_name(variables.t)}} = &_time;
        {% for name in staged %}
        auto* const {{get_array_name(variables[name])}} = _near{{name}} - _first;
        {% endfor %}
{{for_elements('first')}}
        {{'__syncthreads();' if threads > 1 else ''}}
        {% include 'rate_call.h' %}

        if (_own == 0) {{read.r_total}} = r_total;
        {# A thread goes on to the rates of the neurons that it has just moved, so none waits here. #}
{{for_elements('main')}}
    }
    {% for name in staged %}
    for (int _j = _own; _j < _size; _j += {{threads}}) {{get_array_name(variables[name])}}[_first + _j] = _near{{name}}[_j];
    {% endfor %}
{% endblock %}
