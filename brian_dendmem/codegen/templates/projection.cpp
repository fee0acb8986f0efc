{# A projection's weighted sums, and then its code. #}
{% extends 'trials.cpp' %}

{% block each_block %}
        {% include 'projection_call.h' %}

{% endblock %}
