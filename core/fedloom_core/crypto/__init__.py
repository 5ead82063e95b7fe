"""Paillier, secret sharing, the alignment curve and message sealing."""
