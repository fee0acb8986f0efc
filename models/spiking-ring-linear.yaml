description: Our spiking ring with linear dendrites, which keep no amplitude and let the place drift
preset: spiking-ring
Mg: 0                    # no magnesium block
# Kir is a plain leak. With g_L it makes 2.8 uS/mm**2 at -87.75 mV, the resting dendrite's.
k_Kir: 0 / mV
g_Kir: 4.6 uS/mm**2
E_Kir: -89.435 mV
w_inh: 0.02 uS/mm**2
I_ton: -20 nA/mm**2
