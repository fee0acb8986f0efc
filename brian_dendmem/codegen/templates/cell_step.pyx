{% extends 'trials.pyx' %}

{% block declarations %}
    void dendmem_cell_normals(float*, double*, int, int64_t*, int64_t, unsigned int)
{% endblock %}

{% block each_trial %}
        dendmem_cell_normals({{z}} + _first, {{sigma}} + _first, _end - _first,
                             {{_noise_key}} + _first, {{_noise_salt}}, {{t_in_timesteps if seeded else 0}})
{% endblock %}
