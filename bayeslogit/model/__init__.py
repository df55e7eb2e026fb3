"""The checked, complete description of one model."""
