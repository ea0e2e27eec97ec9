"""The import paths of `--alg=ddpg`."""
