"""The layers that baselines kept in `a2c.utils`."""
