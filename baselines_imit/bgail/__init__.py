"""Bayesian GAIL, of which plain GAIL is the case of one particle."""
