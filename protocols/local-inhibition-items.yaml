name: local-inhibition-items
description: How many items the ring holds, as inhibition becomes local
model:
  preset: ring
  inhibition: {kind: gaussian, scale: peak, width: reach}
seed: 1
trials: 10
sweep:
  peak: [1, 8]               # 1 is the paper's inhibition
  reach: [15, 45, 100000]    # degrees; the last is uniform
  items: {from: 1, to: 12}
epochs:
  - name: cues
    duration: 1 s
    noise: 5
    stimulus:                # evenly spaced; those beyond the number of items have no amplitude
      - {amplitude: 30, location: 0}
      - {amplitude: '30 * min(1, max(0, items - 1))', location: 1 * 360 / items}
      - {amplitude: '30 * min(1, max(0, items - 2))', location: 2 * 360 / items}
      - {amplitude: '30 * min(1, max(0, items - 3))', location: 3 * 360 / items}
      - {amplitude: '30 * min(1, max(0, items - 4))', location: 4 * 360 / items}
      - {amplitude: '30 * min(1, max(0, items - 5))', location: 5 * 360 / items}
      - {amplitude: '30 * min(1, max(0, items - 6))', location: 6 * 360 / items}
      - {amplitude: '30 * min(1, max(0, items - 7))', location: 7 * 360 / items}
      - {amplitude: '30 * min(1, max(0, items - 8))', location: 8 * 360 / items}
      - {amplitude: '30 * min(1, max(0, items - 9))', location: 9 * 360 / items}
      - {amplitude: '30 * min(1, max(0, items - 10))', location: 10 * 360 / items}
      - {amplitude: '30 * min(1, max(0, items - 11))', location: 11 * 360 / items}
  - {name: memory, duration: 3 s, noise: 5}
record:
  epoch_ends: [bumps, amplitude]
