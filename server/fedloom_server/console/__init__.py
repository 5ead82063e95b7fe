"""The node's pages for its owner: rendered here, from the exhibits that reports are made of."""
