# The paper's figures 1 to 3: each user's rate and the sum rate against SNR, up to 30 and 20 dB.
command: capacity
channel: gaussian
resolution: 0
grid:
  estimator: [barber-agakov, narr, mine]
  snr_db: [[0, -10], [10, 0], [20, 10], [30, 20]]
