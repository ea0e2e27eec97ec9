"""One file for each paper, to be read from top to bottom: equations, settings, loss, update and presets."""
