# The paper has no experiments; this is its two- and three-level decoding, on a ring of cliques.
command: decode
graph: ../examples/cliques.csv
height: 3
