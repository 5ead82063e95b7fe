"""The algorithms, over the blocks that they share. Daemons see only `registry`."""
