"""The import paths of `--alg=a2c`. Its layers, `a2c.utils`, are in `common/layers.py`."""

from baselines_imit.runtime.redirects import serve_moved_modules

__getattr__ = serve_moved_modules(__name__)
