# The paper's Target 3, which is entropic.
command: target
spec: four-atom
