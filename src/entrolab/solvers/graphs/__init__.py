"""Encoding trees, and the learning machine on top of them."""
