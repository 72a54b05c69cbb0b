"""Exact proofs of information inequalities, for up to 64 variables. Imports no torch."""
