r_total = dendmem_before_soma(
            _size, {{_row}}, {{_reach}}, {{_weight}}, {{v}} + _first, {{k_up}} + _first, {{n_up}} + _first,
            {{_low}} + _first, {{_high}} + _first, {{read.T_up}}, {{read.T_down}},
            {{_seen}} + 2 * _trial, &{{_bad_thresholds}}, {{z}} + _first, {{read.sigma}},
            {{_noise_key}}[_trial], {{_noise_salt}}, {{t_in_timesteps if seeded else 0}});
