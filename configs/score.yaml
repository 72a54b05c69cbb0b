# The best known Ingleton score, -0.0925000777.
command: ingleton
objective: score
transform: symmetric
