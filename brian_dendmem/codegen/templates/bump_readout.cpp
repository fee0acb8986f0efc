{% extends 'trials.cpp' %}

{% block each_block %}
        for (int _idx = _first; _idx < _end; _idx++)
{% include 'bump_call.h' %}

{% endblock %}
