{# USES_VARIABLES { N } #}
{# The spiking cells' step, with a block of threads for a ring or a stretch of single cells. Where
   nothing else is due, the runner asks for several steps in one launch. #}
{% extends 'trials.cu' %}
{% set _threads = [stretch, 256]|min %}
{% set _blocks = (owner|length + stretch - 1) // stretch %}

{% block extra_device_helper %}
    {% for kind in kinds %}
    {% for name, row in kind.rows.items() %}
    __device__ {{c_data_type(row.dtype)}}* _rows{{name}}[{{kind.count}}];
    {% endfor %}
    {% endfor %}
{% endblock %}

{% block host_maincode %}
    static bool _rows_known = false;
    if (!_rows_known) {
        {% for kind in kinds %}
        {% for name, row in kind.rows.items() %}
        {{c_data_type(row.dtype)}}* const _table{{name}}[] = { dev{{row.addresses|join(', dev')}} };
        CUDA_SAFE_CALL(cudaMemcpyToSymbol(_rows{{name}}, _table{{name}}, sizeof _table{{name}}));
        {% endfor %}
        {% endfor %}
        _rows_known = true;
    }
{% endblock %}

{% block define_N %}
    const int _N = {{_blocks * _threads}};
{% endblock %}

{% block prepare_kernel %}
    const int num_blocks = {{_blocks}}, num_threads = {{_threads}};
{% endblock %}

{% block kernel_maincode %}
    {% set independent, own, stride, wait = '', 'tid', _threads, '__syncthreads();' * (block_size > 1) %}
    {% set count_spike = 'atomicAdd(&_spikes_so_far, 1)' if 'ring' in pieces else '' %}
    {% set lanes = 0 %}
    const int _size = {{block_size}}, _first = bid * {{stretch}}, _to = {{_end_block}} * _size;
    const int _end = _first + {{stretch}} < _to ? _first + {{stretch}} : _to;
    const int _whole = _end;
    if (_first >= _to) return;
    __shared__ int _spikes_so_far;
    int _spikes_before = 0;
    if (tid == 0) _spikes_so_far = 0;
    {% for kind in kinds %}
    static const int _numbers{{loop.index0}}[] = { {{kind.numbers|join(', ')}} }, _offsets{{loop.index0}}[] = { {{kind.offsets|join(', ')}} };
    {% endfor %}
    __syncthreads();
    if (_first + tid >= _end) return;  // only among single cells, which wait for no other
    const int64_t _launched = {{t_in_timesteps}}, _until = _launched + 1 + {{_further_steps}};
    for (int64_t _step = _launched; _step < _until; _step++) {
        {# The launch passes the clock by value; these take its place. #}
        const double _time = _step * {{dt}};
        const int64_t* {{get_array_name(variables.t_in_timesteps)}} = &_step;
        const double* {{get_array_name(variables.t)}} = &_time;
        {% if block_size == 1 %}
        dendmem_cell_normals({{z}} + _first + tid, {{sigma}} + _first + tid, {{draws_always}}, 1,
                             {{_noise_key}} + _first + tid, {{_noise_salt}}, {{'_step' if seeded else 0}});
        {% else %}
        bool _noisy = {{draws_always}};
        for (int _j = _first; _j < _end && !_noisy; _j++) _noisy = {{sigma}}[_j] != 0;
        dendmem_block_normals({{z}} + _first, _size, _noisy, (uint64_t){{_noise_key}}[bid] + {{_noise_salt}}, {{'_step' if seeded else 0}});
        __syncthreads();
        {% endif %}
{% include 'cell_passes.h' %}

        {{wait}}
    }
{% endblock %}
