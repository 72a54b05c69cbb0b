command: capacity
seed: 0
power: null
peak:
- 2.0
mean: null
dark_current: 0.0
nonnegative: false
channel: gaussian
estimator: exact
resolution: 1
rounds: 1
time: null
devices: 1
units: bits
wandb: disabled
checkpoint_every: 60.0
trainer: {}
