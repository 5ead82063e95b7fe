"""Federated transfer learning (Liu et al., 2020): a model for a party that has no labels."""
