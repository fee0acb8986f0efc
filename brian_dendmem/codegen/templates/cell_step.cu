{# USES_VARIABLES { N } #}
{% extends 'trials.cu' %}

{% block each_element %}
    dendmem_cell_normals({{z}} + _idx, {{sigma}} + _idx, {{draws_always}}, 1, {{_noise_key}} + _idx, {{_noise_salt}}, {{t_in_timesteps if seeded else 0}});
{% endblock %}
