"""Numerical methods on the CPU, in NumPy and numba."""
