"""The import paths of `--alg=bco`."""

from baselines_imit.runtime.redirects import serve_moved_modules

__getattr__ = serve_moved_modules(__name__)
