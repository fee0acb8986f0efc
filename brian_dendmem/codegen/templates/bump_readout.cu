{# USES_VARIABLES { N } #}
{% extends 'trials.cu' %}

{% block each_element %}
{% include 'bump_call.h' %}

{% endblock %}
