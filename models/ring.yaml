description: The ring of Figs. 4B-D and 5, with power-law weights
preset: ring
n: 360           # beta is 360/n and w_inh is 1/n, unless given
tau: 50 ms
T_up: 9
T_down: 2
weights: {kind: power_law, scale: 18, offset: 2, power: 2}
