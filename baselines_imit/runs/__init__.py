"""One training run: its settings, its env and its folder."""
