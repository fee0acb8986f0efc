dendmem_bump({{n}}, {{_window_first}}[_idx], {{_window_count}}[_idx], {{top}}, {{_floor}}[_idx],
             {{_ring_rate}} + {{_trial_start}}[_idx] + {{_ring_start}}[_idx],
             {{_ring_n_up}} + {{_trial_start}}[_idx] + {{_ring_start}}[_idx], {{_cos}}, {{_sin}},
             {{_scratch}} + _idx * {{top}}, {{amplitude}} + _idx, {{location}} + _idx,
             {{strength}} + _idx, {{width}} + _idx, {{norm}} + _idx, {{bumps}} + _idx, {{bump.shortest_run(n)}});
