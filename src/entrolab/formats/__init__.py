"""Files: the run folder and what users bring. No torch."""
