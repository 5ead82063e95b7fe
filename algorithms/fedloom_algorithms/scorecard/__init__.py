"""Scorecards: monotonic bins, weights of evidence, logistic regression on them, and points."""
