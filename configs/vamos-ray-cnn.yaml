# The paper's Target 1 by its own method alone: the CNN of Table 1 with Adam.
command: target
spec: vamos-ray
model: cnn
polish: false
