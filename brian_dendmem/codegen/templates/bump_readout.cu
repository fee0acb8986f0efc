{# USES_VARIABLES { N } #}
{% extends 'trials.cu' %}

{% block each_neuron %}
{% include 'bump_call.h' %}

{% endblock %}
