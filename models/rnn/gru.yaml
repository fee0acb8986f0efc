description: One rich Overwrite network, with every setting at the paper's value
architecture: overwrite  # or ordinal, or preallocate; a list trains each
gain: 1                  # the paper's k; a number, a list or {from: 0.2, to: 3, step: 0.4}
seed: 0                  # likewise
units: 128
batch: 128
learning_rate: 0.001
noise: 0.01
orthogonality: 0.001     # two heads only: the weight of their overlap in the loss,
max_overlap: 0.001       # and the overlap below which training may stop
