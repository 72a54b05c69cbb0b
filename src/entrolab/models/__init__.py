"""Differentiable parts in torch."""
