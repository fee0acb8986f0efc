{# USES_VARIABLES { N } #}
{% extends 'trials.cu' %}

{% block each_neuron %}
    dendmem_cell_normals({{z}} + _idx, {{sigma}} + _idx, 1, {{_noise_key}} + _idx, {{_noise_salt}}, {{t_in_timesteps if seeded else 0}});
{% endblock %}
