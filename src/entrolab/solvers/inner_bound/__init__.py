"""The inner bound and its volume."""
