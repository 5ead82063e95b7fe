"""Vertical regression: one trainer, and three protocols that get it the gradient."""
