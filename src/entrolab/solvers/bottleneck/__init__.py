"""Bottleneck curves and their upper bounds."""
