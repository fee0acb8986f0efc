{# USES_VARIABLES { N } #}
{# A block of one warp for each window of each trial. #}
{% extends 'trials.cu' %}

{% block define_N %}
    const int _N = {{32 * owner|length}};
{% endblock %}

{% block prepare_kernel %}
    const int num_blocks = {{owner|length}}, num_threads = 32;
{% endblock %}

{% block after_return_N %}
    _idx = bid;
{% endblock %}

{% block each_element %}
{% include 'bump_call.h' %}

{% endblock %}
