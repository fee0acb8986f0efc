{# A rate model's whole step: noise, dendrites, then the soma's generated update. #}
{% extends 'trials.cpp' %}

{% block each_trial %}
        {{read.r_total}} = {% include 'rate_call.h' %}

{% endblock %}
