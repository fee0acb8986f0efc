{% extends 'trials.cpp' %}

{# Looking first spares most steps the set-up of the loop. #}
{% block each_block %}
        const int64_t _now = {{t_in_timesteps}} - {{_epoch_start}};
        int _due = _first;
        while (_due < _end && !({{get_array_name(next)}}[_due] < _now)) _due++;
        if (_due == _end) {{'continue' if by_block else 'return'}};
        DENDMEM_FORGET
{% endblock %}

{% block each_element %}
            if (!({{get_array_name(next)}}[_idx] < _now)) continue;
{% endblock %}
