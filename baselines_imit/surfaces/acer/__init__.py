"""The import paths of `--alg=acer`, which stable-baselines' class serves."""
