{% extends 'trials.cpp' %}

{% block each_trial %}
        for (int _item = _first; _item < _end; _item++)
            dendmem_bump({{n}}, {{_window_first}}[_item], {{_window_count}}[_item], {{top}}, {{_floor}}[_item],
                         {{_ring_v}} + (_trial * {{rings}} + {{_window_ring}}[_item]) * {{n}},
                         {{_ring_n_up}} + (_trial * {{rings}} + {{_window_ring}}[_item]) * {{n}}, {{_cos}}, {{_sin}},
                         {{_scratch}} + _item * {{top}}, {{amplitude}} + _item, {{location}} + _item,
                         {{strength}} + _item, {{width}} + _item, {{norm}} + _item);
{% endblock %}
