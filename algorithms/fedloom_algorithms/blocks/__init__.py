"""Protocols and calculations that several algorithms use."""
