"""How roles talk: declared steps, in scopes, sealed end to end."""
