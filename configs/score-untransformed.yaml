# The four-atom score, -0.0893733003.
command: ingleton
objective: score
transform: none
