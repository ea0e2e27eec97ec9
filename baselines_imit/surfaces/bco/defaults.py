"""bco has the same settings for every type of env."""

__all__: list = []
