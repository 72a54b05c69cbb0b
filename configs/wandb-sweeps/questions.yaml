# The untransformed Ingleton score, typed as a question.
method: grid
metric: {name: value, goal: minimize}
command: [entrolab, optimize, --config, "${args_json_file}"]
parameters:
  expression: {value: "(I(A;B|C) + I(A;B|D) + I(C;D) - I(A;B)) / H(ABCD)"}
  alphabet: {values: [2, 3, 4]}
