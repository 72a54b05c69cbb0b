"""Input laws and converses."""
