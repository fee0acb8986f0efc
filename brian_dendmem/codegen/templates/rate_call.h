r_total = dendmem_before_soma(
            _size, {{_row}}, {{_reach}}, {{_weight}}, {{_rate}} + _first, {{_output or _rate}} + _first,
            {{k_up}} + _first, {{n_up}} + _first, {{_words ~ ' + _first * ' ~ words if words else 'NULL'}},
            {{_low}} + _first, {{_high}} + _first, {{_seen}} + {{seen}} * _block,
            &{{read.T_up}}, {{_each_T_up or 'NULL'}}, &{{read.T_down}}, {{_each_T_down or 'NULL'}},
            {{recounts}}, &{{_rate_fault}}, {{z}} + _first, {{1 if draws_always else read.sigma}},
            {{_noise_key}}[_block], {{_noise_salt}}, {{t_in_timesteps if seeded else 0}}{{last_argument|default('')}});
{% if points %}
        dendmem_couple(_size, {{_links}}, {{_strengths}}, {{_rate}} + _first, {{r_inh}} + _first, {{_work}} + {{work}} * _block);
{% endif %}
