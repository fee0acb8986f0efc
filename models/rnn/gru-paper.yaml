description: The paper's 200 networks at batch 128; a few hours of one core
gain: {from: 0.2, to: 3, step: 0.4}
seed: {from: 0, to: 19}
comparison: {gain: 1, steps: 4000}  # adds Ordinal and Pre-allocate networks
