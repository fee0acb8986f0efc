name: task-activity
description: A circuit's rates in Remember 1st and 2nd, for dendmem analyze
model: overwrite
seed: 1
trials: 20
task: {noise: 5}
record:
  every: 100 ms
  quantities: [rate]
