# The paper's Algorithm 2, at its alphabet.
command: inner-bound
method: facets
alphabet: 4
