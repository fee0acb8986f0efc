{# USES_VARIABLES { N } #}
{# Runs abstract code on the group's current range of trials, with a thread for each element. #}
{% extends 'common_group.cu' %}

{% block extra_headers %}
{% for header in headers %}
{% include header %}

{% endfor %}
{% endblock %}

{% block kernel_maincode %}
    const int _size = {{trial_size}}, _trial = _idx / _size, _first = _trial * _size;
    if (_trial < {{_first_trial}} * {{parts}} || _trial >= {{_end_trial}} * {{parts}}) return;
    {% for name, (array, index) in trial_values.items() %}
    const {{c_data_type(array.dtype)}} {{name}} = {{get_array_name(array)}}[{{index}}];
    {% endfor %}
    {% block each_neuron %}
    {% endblock %}
    {{scalar_code|autoindent}}
    {
        {{vector_code|autoindent}}
    }
{% endblock %}
