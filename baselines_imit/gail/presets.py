from baselines_imit.bgail.presets import PRESETS

__all__ = ["PRESETS"]
