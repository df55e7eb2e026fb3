"""Matplotlib figures, drawn from plain arrays and tables."""
