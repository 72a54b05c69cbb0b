"""The mathematics: no Lightning, no torch and no files."""
