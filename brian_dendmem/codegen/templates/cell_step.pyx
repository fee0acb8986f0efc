{% extends 'trials.pyx' %}

{% block declarations %}
    void dendmem_cell_normals(float*, double*, int, int, int64_t*, int64_t, unsigned int)
{% endblock %}

{% block each_block %}
        dendmem_cell_normals({{z}} + _first, {{sigma}} + _first, {{draws_always}}, _end - _first,
                             {{_noise_key}} + _first, {{_noise_salt}}, {{t_in_timesteps if seeded else 0}})
{% endblock %}
