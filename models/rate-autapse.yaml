description: The rate autapse of Fig. 3B,C, whose weights 4/(x+1) give a linear memory
preset: rate-autapse
n_dendrites: 360
tau: 50 ms
beta: 1
T_up: 9
T_down: 2
weights: {kind: power_law, scale: 4, offset: 1, power: 1}
