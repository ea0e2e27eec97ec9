"""The presets of `--alg=trpo_mpi`. The first is the default."""

from baselines_imit.training.presets import original

PRESETS = {"baselines": original}
