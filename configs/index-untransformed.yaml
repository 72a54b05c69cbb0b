# The violation index of an entropic vector, 0.0281316528.
command: ingleton
objective: index
transform: none
