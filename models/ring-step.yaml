description: The ring from which Fig. 7 starts, with dendrites that have no bistable range
preset: ring
T_up: 3
T_down: 3
