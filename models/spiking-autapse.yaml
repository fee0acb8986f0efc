description: The spiking cell of Fig. 2, with ten NMDA/Kir dendrites
preset: spiking-autapse
n_dendrites: 10
autapse: true            # false cuts the self-connection
C: 10 nF/mm**2
g_L: 0.5 uS/mm**2
E_L: -80 mV
g_ds: 0.007 uS/mm**2
eta: 2
# The soma
I_ton: -17.2 nA/mm**2
g_stim: 5.2 uS/mm**2
V_th: -50 mV
V_spike: 30 mV
t_spike: 3 ms
V_reset: -80 mV
# Kir: g_Kir (V - E_Kir) / (1 + exp(k_Kir (V - V_Kir)))
g_Kir: 8.6 uS/mm**2
E_Kir: -90 mV
V_Kir: -100 mV
k_Kir: 0.1 / mV
Kir_scale: 1
# AMPA
g_AMPA: 0.38 uS/mm**2
E_AMPA: 0 mV
tau_AMPA: 2 ms
# NMDA: dendrite i has g_NMDA / (i + NMDA_offset) ** NMDA_power, over 1 + Mg exp(-k_Mg V)
g_NMDA: 48 uS/mm**2
NMDA_offset: 4.5
NMDA_power: 0.54
NMDA_scale: 1
E_NMDA: 0 mV
Mg: 0.15
k_Mg: 0.08 / mV
tau_NMDA: 100 ms
# GABA, which is not in the paper, and is shut until a spike names it
g_GABA: 10 uS/mm**2
E_GABA: -80 mV
tau_GABA: 10 ms
jump: 0.5
V_init: -70 mV
