{# USES_VARIABLES { N } #}
{# A rate model's whole step, with a block of threads for each trial. Where nothing else is due,
   the runner asks for several steps in one launch. #}
{% extends 'trials.cu' %}
{% set _threads = [(trial_size + 63) // 64 * 32, 256]|min %}

{% block define_N %}
    const int _N = {{owner.trials * parts * _threads}};
{% endblock %}

{% block prepare_kernel %}
    const int num_blocks = {{owner.trials * parts}}, num_threads = {{_threads}};
{% endblock %}

{% block kernel_maincode %}
    const int _size = {{trial_size}}, _trial = bid, _first = _trial * _size;
    if (_trial < {{_first_trial}} * {{parts}} || _trial >= {{_end_trial}} * {{parts}}) return;
    {% for name, (array, index) in trial_values.items() %}
    {{c_data_type(array.dtype)}} {{name}} = {{get_array_name(array)}}[{{index}}];
    {% endfor %}
    const int64_t _launched = {{t_in_timesteps}}, _until = _launched + 1 + {{_further_steps}};
    for (int64_t _step = _launched; _step < _until; _step++) {
        {# The launch passes the clock by value; these take its place. #}
        const double _time = _step * {{dt}};
        const int64_t* {{get_array_name(variables.t_in_timesteps)}} = &_step;
        const double* {{get_array_name(variables.t)}} = &_time;
        {% include 'rate_call.h' %}

        if (tid == 0) {{read.r_total}} = r_total;
        {{scalar_code|autoindent}}
        for (int _idx = _first + tid; _idx < _first + _size; _idx += {{_threads}}) {
            const int _vectorisation_idx = _idx;
            {{vector_code|autoindent}}
        }
        __syncthreads();
    }
{% endblock %}
