"""All that is worked out from a fit's draws, in NumPy."""
