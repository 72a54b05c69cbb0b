# What a cap on the symbols costs at one rate.
method: grid
metric: {name: value, goal: maximize}
command: [entrolab, bottleneck, --config, "${args_json_file}"]
parameters:
  hamming: {value: [3, 0.45]}
  rate: {value: 0.4}
  symbols: {values: [2, 3, 4]}
