"""Bounds on input, far above real use, past which the package refuses before it starts work."""

FILE_BYTES = 16 * 2**20  # not counting packed matrices and lists
PACKED_BYTES = 2**30  # of those: SYNAPSES entries take 800 million
PACKED_NUMBERS = 4_000_000  # in lists
YAML_DEPTH = 32
YAML_VALUES = 200_000  # counted with aliases expanded
EXPRESSION_CHARACTERS = 400
EQUATION_CHARACTERS = 1000  # in one equation of a file
EQUATIONS_CHARACTERS = 20_000  # in all of them
POWER = 1000  # whole powers in an equation, multiplied where they nest
RANGE_VALUES = 1_000_000
SWEEP_AXES = 16
EPOCHS = 100_000  # counted with repeats expanded
STIMULI = 64  # in one epoch
RUNS = 100_000_000  # conditions times trials
STEPS = 2**32 - 1  # the noise counter has 32 bits for the step
SAMPLES = 50_000_000  # along the time axis
TRIAL_BYTES = 2**31  # one trial's share of the result is held in memory
RESULT_BYTES = 2**42
NEURONS = 1_000_000
SYNAPSES = 50_000_000  # stored one by one: matrices and jittered weights
DENDRITES = 200  # conductance-based, each with its own equations
RING_CELLS = 16_384  # of a spiking ring
TRAIN_HZ = 10_000  # of a spike train to a cell
