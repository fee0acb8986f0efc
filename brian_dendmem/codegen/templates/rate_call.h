r_total = dendmem_before_soma(
            _size, {{_row}}, {{_reach}}, {{_weight}}, {{_rate}} + _first, {{k_up}} + _first, {{n_up}} + _first,
            {{_low}} + _first, {{_high}} + _first, {{read.T_up}}, {{read.T_down}},
            {{_seen}} + 2 * _block, {{recounts}}, &{{_rate_fault}}, {{z}} + _first, {{1 if draws_always else read.sigma}},
            {{_noise_key}}[_block], {{_noise_salt}}, {{t_in_timesteps if seeded else 0}}{{last_argument|default('')}});
