{# Brian2's objects.h and objects.cpp, with further arrays that one table describes. #}
{% macro header(brian2s, rows) %}
{{brian2s}}
#ifndef DENDMEM_ARRAY_TABLE
#define DENDMEM_ARRAY_TABLE
namespace brian {
{% for name, array, _ in rows %}
extern {{c_data_type(array.dtype)}}* {{name}}; const int _num_{{name}} = {{array.size}};
{% endfor %}
}
#endif
{% endmacro %}

{% macro source(brian2s, rows) %}
#define _init_arrays _init_other_arrays
#define _write_arrays _write_other_arrays
#define set_variable_by_name set_other_variable_by_name
{{brian2s}}
#undef _init_arrays
#undef _write_arrays
#undef set_variable_by_name

namespace brian {
{% for name, array, _ in rows %}
{{c_data_type(array.dtype)}}* {{name}};
{% endfor %}

template <class T> struct Tabled { T** values; size_t size; const char *name, *file; };
{% for type in ('float', 'double') %}
static const Tabled<{{type}}> _table_of_{{type}}[] = {
    {% for name, array, file in rows if c_data_type(array.dtype) == type %}
    {&{{name}}, {{array.size}}, "{{array.owner.name}}.{{array.name}}", "{{file}}"},
    {% endfor %}
    {nullptr}};
{% endfor %}

template <class T> static void _init_table(const Tabled<T>* row) {
    for (; row->values; row++) *row->values = new T[row->size]();
}
template <class T> static void _write_table(const Tabled<T>* row) {
    for (; row->values; row++)
        std::ofstream(results_dir + row->file, std::ios::binary).write((char*)*row->values, row->size * sizeof(T));
}
template <class T> static bool _set_in_table(const Tabled<T>* row, const std::string& name, const std::string& value) {
    while (row->values && name != row->name) row++;
    if (!row->values) return false;
    char* end;
    const double number = strtod(value.c_str(), &end);
    if (*end) set_variable_from_file(name, *row->values, row->size * sizeof(T), value);
    else set_variable_from_value<T>(name, *row->values, row->size, number);
    return true;
}
void set_variable_by_name(std::string name, std::string value) {
    if (!_set_in_table(_table_of_float, name, value) && !_set_in_table(_table_of_double, name, value))
        set_other_variable_by_name(name, value);
}
}  // namespace brian

void _init_arrays() {
    _init_other_arrays();
    brian::_init_table(brian::_table_of_float);
    brian::_init_table(brian::_table_of_double);
}
void _write_arrays() {
    _write_other_arrays();
    brian::_write_table(brian::_table_of_float);
    brian::_write_table(brian::_table_of_double);
}
{% endmacro %}
