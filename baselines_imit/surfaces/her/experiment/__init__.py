"""The set-up of baselines' HER experiments."""
