"""The import paths of `--alg=her`."""
