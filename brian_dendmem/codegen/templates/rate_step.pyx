{# A rate model's whole step: its rates, then noise and dendrites, then its equations. #}
{% extends 'trials.pyx' %}

{% block declarations %}
    double dendmem_before_soma(int, int32_t*, int32_t*, double*, double*, double*, int32_t*, int32_t*,
                               int32_t*, double*, double*, double*, double*, double*, double*, double*,
                               int, int32_t*, float*, double, int64_t, int64_t, unsigned int)
    void dendmem_couple(int, int32_t*, double*, double*, double*, double*)
{% endblock %}

{% block each_block %}
        {{read.r_total}} = {% include 'rate_call.h' %}

{% endblock %}
