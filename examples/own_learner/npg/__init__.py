"""A learner in baselines' layout: `npg.learn`, and `defaults` for each type of env."""
