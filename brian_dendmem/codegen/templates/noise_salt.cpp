{# USES_VARIABLES { rand, _noise_salt } #}
{% extends 'common_group.cpp' %}

{% block maincode %}
    {{_noise_salt}} = (int64_t)(_rand(-1) * 9007199254740992.0);
{% endblock %}
