# The paper's Target 1, at its alphabet.
command: target
spec: vamos-ray
alphabet: 4
