"""Run at the start of each Python that an aliased process starts. A Python of another installation is left alone."""

import contextlib
import importlib
import json
import os
import sys

_FOLDER = os.path.dirname(os.path.abspath(__file__))

if __name__ == "sitecustomize":
    sys.path[:] = [path for path in sys.path if os.path.abspath(path) != _FOLDER]
    _this = sys.modules.pop(__name__)
    with contextlib.suppress(ImportError):
        importlib.import_module(__name__)  # the one that this hides
    sys.modules.setdefault(__name__, _this)

    _prefix, _baselines, _near, _overlays = json.loads(
        os.environ.get("BASELINES_IMIT_ALIASES", "[null, null, null, null]")
    )
    if _prefix == sys.prefix:
        sys.path.insert(0, os.path.normpath(os.path.join(_FOLDER, "..", "..", "..")))
        import baselines_imit

        del sys.path[0]
        baselines_imit.install_aliases(_baselines, near=_near, quiet=True, overlays=_overlays)
