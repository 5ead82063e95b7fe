"""Boosted trees across parties: SecureBoost (Cheng et al., 2021)."""
