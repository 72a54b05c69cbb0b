# Two minutes of column generation.
command: inner-bound
time: 120
