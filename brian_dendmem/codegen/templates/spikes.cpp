{# USES_VARIABLES { N, _first_block, _end_block } #}
{# Lists the cells that cross the threshold, within the current range. #}
{% extends 'common_group.cpp' %}

{% block maincode %}
    const size_t _vectorisation_idx = -1;
    {{scalar_code|autoindent}}
    int32_t _found = 0;
    for (int _idx = {{_first_block}}, _end = {{_end_block}}; _idx < _end; _idx++) {
        {{vector_code|autoindent}}
        if (_cond) {{_spikespace}}[_found++] = _idx;
    }
    {{_spikespace}}[N] = _found;
{% endblock %}
