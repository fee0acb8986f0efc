{# The passes of cell_passes.h, for Cython. Here the rows of each variable lie in one array. #}
{% extends 'trials.pyx' %}

{% block declarations %}
    void dendmem_ring_normals(float*, double*, int, int, int, int64_t*, int64_t, unsigned int)
{% endblock %}

{% block maincode %}
{% macro run(piece) %}
{{scalar_code[piece]}}
_vectorisation_idx = _idx
{{vector_code[piece]}}
{% endmacro %}
{% macro over_cells(piece) %}
{{scalar_code[piece]}}
_idx = _first
dendmem_for(_idx, _first, _end)
_vectorisation_idx = _idx
{{vector_code[piece]}}
dendmem_end_for()
{% endmacro %}
{% macro over_dendrites(kind) %}
for _d in range({{kind.count}}):
    {% for name in kind.rows %}
    {{get_array_name(variables[name])}} = _rows{{name}} + _d * {{owner|length}}
    {% endfor %}
    {{caller()|indent(4)}}
{% endmacro %}
{% macro deliver(source, target, reaches) %}
{% for kind in kinds %}
{% call over_dendrites(kind) %}
_idx = {{target.format(kind=loop.index0)}}
_arriving{{loop.index0}}, _arriving_at{{loop.index0}} = {{_share}}[_source], {{_phase}}[_source]
if {{reaches.format(kind=loop.index0)}}:
    {{run('arrive%d_%d'|format(loop.index0, source))|indent(4)}}
{% endcall %}
{% endfor %}
{% endmacro %}
    cdef size_t _first, _end, _source, _d, _size = {{block_size}}
    cdef double _to
    {% for kind in kinds %}
    cdef int _numbers{{loop.index0}}[{{kind.count}}]
    cdef int _offsets{{loop.index0}}[{{kind.count}}]
    _numbers{{loop.index0}}[:], _offsets{{loop.index0}}[:] = {{kind.numbers|list}}, {{kind.offsets|list}}
    {% for name, row in kind.rows.items() %}
    cdef {{'float' if row.dtype.itemsize == 4 else 'double'}}* _rows{{name}} = {{get_array_name(variables[name])}}
    {% endfor %}
    {% endfor %}
    _vectorisation_idx = 1
    for _first in range(0, {{owner|length}}, {{stretch}}):
        _end, _spikes, _due = min(_first + {{stretch}}, <size_t>{{owner|length}}), 0, 1
        dendmem_ring_normals({{z}} + _first, {{sigma}} + _first, {{draws_always}}, _end - _first, _size,
                             {{_noise_key}} + _first // _size, {{_noise_salt}}, {{t_in_timesteps if seeded else 0}})
        if {{_stale}}[_first]:
            {{over_cells('factors')|indent(12)}}
        {% for train in trains %}
        for _source in range(_first, _end):
            while {{get_array_name(variables[train.next])}}[_source] < {{t_in_timesteps}} - {{_epoch_start}} + 1:
                _idx, _to = _source, {{get_array_name(variables[train.to])}}[_source]
                {{run('train_%d'|format(loop.index))|indent(16)}}
                {{deliver(loop.index, '_source', '_to < 0 or _to == _numbers{kind}[_d]')|indent(16)}}
        {% endfor %}
        {{over_cells('clear')|indent(8)}}
        {% for kind in kinds %}
        {% filter indent(8, true) %}{% call over_dendrites(kind) %}{{over_cells('total%d'|format(loop.index0))}}{% endcall %}{% endfilter %}

        {% endfor %}
        {{over_cells('soma')|indent(8)}}
        for _source in range(_first, _end):
            if {{spiked}}[_source]:
                _idx, _spikes = _source, _spikes + 1
                {{run('spike')|indent(16)}}
                {{_recent}}[_source * {{slots}} + {{_logged}}[_source] % {{slots}}] = {{t_in_timesteps}} + 1 + min({{_phase}}[_source], 0.999999)
                {{_logged}}[_source] += 1
                {{deliver(0, '_source' if block_size == 1 else '_first + (_source - _first + _size - _offsets{kind}[_d]) % _size', 'True')|indent(16)}}
        {% if 'ring' in pieces %}
        {{over_cells('ring')|indent(8)}}
        {% endif %}
        {% for kind in kinds %}
        {% filter indent(8, true) %}{% call over_dendrites(kind) %}{% set k = loop.index0 %}{% for stage in range(stages[k]) %}{{over_cells('dendrite%d_%d'|format(k, stage))}}{% endfor %}{% endcall %}{% endfilter %}

        {% endfor %}
{% endblock %}
