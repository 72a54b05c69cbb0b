"""Figures, tables and a page, from run folders alone. No torch."""
