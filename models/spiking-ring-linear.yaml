description: Our spiking ring with linear dendrites, which hold no amplitude and let the place drift
preset: spiking-ring
Mg: 0                    # no magnesium block
Kir_scale: 0
g_Kir_open: 0
