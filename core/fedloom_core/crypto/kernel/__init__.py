"""Arithmetic modulo a square, on the vector unit: one number per lane."""
