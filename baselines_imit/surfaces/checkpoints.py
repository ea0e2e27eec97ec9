"""The old name of `formats`."""

from baselines_imit.formats import load_policy
from baselines_imit.runtime.redirects import serve_moved_modules

__all__ = ["load_policy"]
__path__: list = []
__getattr__ = serve_moved_modules(__name__)
