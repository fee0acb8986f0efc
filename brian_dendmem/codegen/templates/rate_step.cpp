{# A rate model's whole step: its rates, then noise and dendrites, then its equations. #}
{% extends 'trials.cpp' %}

{% block each_block %}
        {{read.r_total}} = {% include 'rate_call.h' %}

{% endblock %}
