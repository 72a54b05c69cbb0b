"""What commands return, and how that is written to a run folder. No torch."""
