# The largest known violation index, 0.0288351884.
command: ingleton
objective: index
transform: symmetric
