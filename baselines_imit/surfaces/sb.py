"""The old home of `algorithms/stable_baselines.py`."""

from baselines_imit.runtime.redirects import serve_moved_modules

__path__: list = []
__getattr__ = serve_moved_modules(__name__)
