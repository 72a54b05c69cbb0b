"""Proofs, counterexamples, constrained optima and codes."""
