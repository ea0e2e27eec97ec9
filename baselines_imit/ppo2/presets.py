"""The presets of `--alg=ppo2`. The first is the default."""

from baselines_imit.engine.presets import original

PRESETS = {"baselines": original}
