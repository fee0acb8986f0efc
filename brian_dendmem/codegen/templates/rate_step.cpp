{# A rate model's whole step: its rates, then noise and dendrites, then its equations. #}
{% extends 'trials.cpp' %}

{% block each_block %}
        {
            const size_t _vectorisation_idx = -1;
            {{scalar_code['first']|autoindent}}
            const auto _work_out = [&](const int _j, const double*) DENDMEM_IN_PLACE {
                const int _idx = _first + _j, _vectorisation_idx = _idx;
                {{vector_code['first']|autoindent}}
                return _rate;
            };
            {% set last_argument = ', _work_out' %}
            {{read.r_total}} = {% include 'rate_call.h' %}

        }
{% endblock %}
