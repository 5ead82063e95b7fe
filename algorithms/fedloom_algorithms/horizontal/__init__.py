"""Horizontal learning: the same columns, for different people."""
