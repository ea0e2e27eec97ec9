"""The import paths of `--alg=ppo1`."""
