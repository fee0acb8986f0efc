description: Four gains and all architectures, 3 seeds at batch 16; a few minutes
gain: [0.2, 1, 1.8, 3]
seed: [0, 1, 2]
comparison: {gain: 1, steps: 4000}  # adds Ordinal and Pre-allocate networks
batch: 16
