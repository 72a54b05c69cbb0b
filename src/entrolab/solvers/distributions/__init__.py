"""Descent over joint distributions."""
