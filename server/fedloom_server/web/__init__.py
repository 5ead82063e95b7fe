"""The node's HTTP server, for its owner's own programs. It is imported only if it is on."""
