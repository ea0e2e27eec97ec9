"""The import paths of `--alg=acktr`, which stable-baselines' class serves."""
