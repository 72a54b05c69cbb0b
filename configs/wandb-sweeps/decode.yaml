# The three methods at two heights. Put your own graph here.
method: grid
metric: {name: value, goal: minimize}
command: [entrolab, decode, --config, "${args_json_file}"]
parameters:
  graph: {value: examples/cliques.csv}
  height: {values: [2, 3]}
  method: {values: [hybrid, soft, discrete]}
