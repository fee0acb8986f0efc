{# USES_VARIABLES { N } #}
{% extends 'trials.cu' %}

{% block each_element %}
    if (!({{get_array_name(next)}}[_idx] < {{t_in_timesteps}} - {{_epoch_start}})) return;
{% endblock %}
