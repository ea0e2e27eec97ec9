"""The presets of `--alg=trpo_mpi`. The first is the default."""

from baselines_imit.engine.presets import original

PRESETS = {"baselines": original}
