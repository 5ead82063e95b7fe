"""The party node: it offers datasets, and plays its owner's role in jobs."""
