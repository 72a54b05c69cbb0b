# The violation index with the paper's transform, 0.0288304094.
command: ingleton
objective: index
transform: paper
