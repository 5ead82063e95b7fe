"""The files that people write: jobs, federations and what a node offers."""
