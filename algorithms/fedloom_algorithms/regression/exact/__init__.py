"""The `exact` protocol: the model that the joined table would give."""
