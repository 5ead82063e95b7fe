"""The two textbook protocols, in which the residual is linear in the scores."""
