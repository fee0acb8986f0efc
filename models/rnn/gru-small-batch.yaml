description: All gains and architectures, 10 seeds at batch 16; the networks of the docs
gain: {from: 0.2, to: 3, step: 0.4}
seed: {from: 0, to: 9}
comparison: {gain: 1, steps: 4000}  # adds Ordinal and Pre-allocate networks
batch: 16
