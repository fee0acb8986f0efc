description: Our spiking ring with irregular firing, for a noise of 40 nA/mm**2 and cues from 30
preset: spiking-ring
I_ton: -20 nA/mm**2
w_inh: 0.1 uS/mm**2      # which keeps so noisy a background near 3 Hz
g_ds: 0.025 uS/mm**2     # an up dendrite drives the soma harder
eta: 0.56                # and feels it no more than before
