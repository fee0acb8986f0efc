name: Two coupled rings
description: Ring a is cued and then erased. Ring b keeps a copy if the coupling is strong enough.
model:
  preset: two_rings
  ab.w: coupling
  ba.w: 0.1
seed: 1
trials: 5
sweep:
  coupling: [0.1, 0.3, 0.5, 0.7]
epochs:
  - {name: cue, duration: 500 ms, stimulus: {group: a, amplitude: 20, location: 90}}
  - {name: delay, duration: 1 s, noise: {a: 3, b: 3}}
  - {name: erase, duration: 300 ms, stimulus: {group: a, amplitude: -60}}
  - {name: after, duration: 700 ms, noise: {a: 3, b: 3}}
record:
  quantities: [a.amplitude, b.amplitude]
  epoch_ends: [a.rate, b.rate]
