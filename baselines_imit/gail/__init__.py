"""GAIL: the bgail learner with one particle."""
