{# One step of the cells from _first to _end, in C++ and in CUDA. The template that includes it says
   how to loop over cells, how to draw their noise, and how to wait for other threads. #}
{% macro run(piece) %}
{ {{scalar_code[piece]|autoindent}}
  { const int _vectorisation_idx = _idx;
    {{vector_code[piece]|autoindent}}
} }
{% endmacro %}
{% macro over_cells(piece, end='_end') %}
{ {{scalar_code[piece]|autoindent}}
  {{independent}} for (int _idx = _first + {{own}}; _idx < {{end}}; _idx += {{stride}}) {
    const int _vectorisation_idx = _idx;
    {{vector_code[piece]|autoindent}}
} }
{% endmacro %}
{# Within it, the names in a kind's code mean the variables of dendrite _d. #}
{% macro over_dendrites(kind) %}
DENDMEM_ROLLED for (int _d = 0; _d < {{kind.count}}; _d++) {
    {% for name, row in kind.rows.items() %}
    {{c_data_type(row.dtype)}}* const {{get_array_name(variables[name])}} = _rows{{name}}[_d];
    {% endfor %}
    {{caller()}}
}
{% endmacro %}
{% macro deliver(source, target, reaches) %}
{% for kind in kinds %}
{% call over_dendrites(kind) %}
    const int _idx = {{target.format(kind=loop.index0)}};
    const double _arriving{{loop.index0}} = {{_share}}[_source], _arriving_at{{loop.index0}} = {{_phase}}[_source];
    if ({{reaches.format(kind=loop.index0)}}) {{run('arrive%d_%d'|format(loop.index0, source))}}
{% endcall %}
{% endfor %}
{% endmacro %}
if ({{_stale}}[_first + {{own}}]) {{over_cells('factors')}}
{% for train in trains %}
for (int _source = _first + {{own}}; _source < _end; _source += {{stride}})
    while ({{get_array_name(variables[train.next])}}[_source] < {{t_in_timesteps}} - {{_epoch_start}} + 1) {
        const int _idx = _source;
        const double _due = 1, _to = {{get_array_name(variables[train.to])}}[_source];
        {{run('train_%d'|format(loop.index))}}
{{deliver(loop.index, '_source', '_to < 0 || _to == _numbers{kind}[_d]')}}
    }
{% endfor %}
{{over_cells('clear')}}
{% for kind in kinds %}
{% call over_dendrites(kind) %}{{over_cells('total%d'|format(loop.index0))}}{% endcall %}
{% endfor %}
{{over_cells('soma')}}
{{wait}}
for (int _source = _first + {{own}}; _source < _end; _source += {{stride}}) {
    if ({{spiked}}[_source] == 0) continue;
    {{count_spike}};
    { const int _idx = _source;
      {{run('spike')}}
    }
    {{_recent}}[_source * {{slots}} + {{_logged}}[_source]++ % {{slots}}] = {{t_in_timesteps}} + 1 + fmin({{_phase}}[_source], 0.999999);
{{deliver(0, '_source' if block_size == 1 else '_first + (_source - _first + _size - _offsets{kind}[_d]) % _size', 'true')}}
}
{{wait}}
{% if 'ring' in pieces %}
{ const double _spikes = _spikes_so_far - _spikes_before;
  _spikes_before = _spikes_so_far;
{{over_cells('ring')}}
}
{% endif %}
{% for kind in kinds %}
{% set k = loop.index0 %}
if (_first < _whole) {% call over_dendrites(kind) %}
{% for stage in range(stages[k]) %}{{over_cells('dendrite%d_%d'|format(k, stage), '_whole')}}{% endfor %}
{% endcall %}
{% if lanes %}
{# A cell that fills no vector with others fills them with its dendrites. Spare lanes repeat the last. #}
{% set width = (kind.count + lanes - 1) // lanes * lanes %}
{% set own_names = kind.rows|list + handed + ['_strain'] %}
for (int _idx = _whole; _idx < _end; _idx++) {
    {% for name in own_names %}
    alignas(64) {{c_data_type(variables[name].dtype)}} _lanes{{name}}[{{width}}];
    {% endfor %}
    DENDMEM_ROLLED for (int _d = 0; _d < {{width}}; _d++) {
        {% for name in kind.rows %}
        _lanes{{name}}[_d] = _rows{{name}}[_d < {{kind.count}} ? _d : {{kind.count - 1}}][_idx];
        {% endfor %}
        _lanes_strain[_d] = {{_strain}}[_idx];
    }
    {% for stage in range(stages[k]) %}
    { {{scalar_code['dendrite%d_%d'|format(k, stage)]|autoindent}}
      {{independent}} for (int _d = 0; _d < {{width}}; _d++) {
        {% for name in own_names %}
        auto* const {{get_array_name(variables[name])}} = _lanes{{name}} + _d - _idx;
        {% endfor %}
        const int _vectorisation_idx = _idx;
        {{vector_code['dendrite%d_%d'|format(k, stage)]|autoindent}}
    } }
    {% endfor %}
    float _worst = 0;
    DENDMEM_ROLLED for (int _d = 0; _d < {{kind.count}}; _d++) {
        {% for name, row in kind.rows.items() if row.changes %}
        _rows{{name}}[_d][_idx] = _lanes{{name}}[_d];
        {% endfor %}
        _worst = dendmem_worst(_worst, _lanes_strain[_d]);
    }
    {{_strain}}[_idx] = _worst;
}
{% endif %}
{% endfor %}
