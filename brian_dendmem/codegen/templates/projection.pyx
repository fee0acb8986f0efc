{# A projection's weighted sums, and then its code. #}
{% extends 'trials.pyx' %}

{% block declarations %}
    void dendmem_couple(int, int32_t*, double*, double*, double*, double*)
{% endblock %}

{% block each_block %}
        {% include 'projection_call.h' %}

{% endblock %}
