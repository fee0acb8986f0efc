{% extends 'trials.cpp' %}

{% block each_trial %}
        for (int _idx = _first; _idx < _end; _idx++)
{% include 'bump_call.h' %}

{% endblock %}
