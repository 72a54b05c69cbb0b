# The volume that a minute buys, by alphabet.
method: grid
metric: {name: value, goal: maximize}
command: [entrolab, inner-bound, --config, "${args_json_file}"]
parameters:
  time: {value: 60}
  alphabet: {values: [4, 5, 6]}
