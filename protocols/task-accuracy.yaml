name: task-accuracy
description: A circuit's accuracy in Remember 1st and 2nd, by noise
model: overwrite
seed: 1
trials: 20
sweep:
  sigma: [0, 5, 10, 12.5, 15, 17.5, 20, 25]
task: {noise: sigma}
