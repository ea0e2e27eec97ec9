"""The old name of `engine`."""

from baselines_imit.runtime.redirects import serve_moved_modules

__getattr__ = serve_moved_modules(__name__)
