{% extends 'trials.pyx' %}

{% block declarations %}
    void dendmem_bump(int, int, int, int, double, double*, int32_t*, double*, double*, double*,
                      double*, double*, double*, double*, double*, double*, int)
{% endblock %}

{% block each_block %}
        for _idx in range(_first, _first + _size): {% include 'bump_call.h' %}

{% endblock %}
