{# USES_VARIABLES { N } #}
{% extends 'trials.cu' %}

{% block each_neuron %}
    dendmem_bump({{n}}, {{_window_first}}[_idx], {{_window_count}}[_idx], {{top}}, {{_floor}}[_idx],
                 {{_ring_v}} + _trial * {{n}}, {{_ring_n_up}} + _trial * {{n}}, {{_cos}}, {{_sin}},
                 {{_scratch}} + _idx * {{top}}, {{amplitude}} + _idx, {{location}} + _idx,
                 {{strength}} + _idx, {{width}} + _idx);
{% endblock %}
