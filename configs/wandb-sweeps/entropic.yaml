# Does a larger alphabet give a better Ingleton score?
method: grid
metric: {name: value, goal: minimize}
command: [entrolab, ingleton, --config, "${args_json_file}"]
parameters:
  alphabet: {values: [4, 5, 6]}
  seed: {values: [0, 1, 2]}
