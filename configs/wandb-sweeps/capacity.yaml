# The sum rate of the two-user Gaussian channel.
method: grid
metric: {name: value, goal: maximize}
command: [entrolab, capacity, --config, "${args_json_file}"]
parameters:
  channel: {value: gaussian}
  snr_db: {values: [[0, 0], [10, 10], [30, 20]]}
  seed: {values: [0, 1]}
