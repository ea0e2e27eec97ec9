"""What SciPy, pandas, matplotlib, PyYAML, h5py, Pillow, joblib and scikit-learn have dropped, of what scripts use.

Each is changed when it is imported, and only in ways that turn an error into the old behaviour.
"""

from __future__ import annotations

import functools
import importlib
import os
from typing import Any

import numpy as np

from baselines_imit.compat.stand_ins import OFFERED, add, after_import, borrow, extend, offer, rename_keywords

__all__ = ["install"]

# For each module, its old names and what they are called now.
_RENAMED = {
    "PIL.Image": dict(ANTIALIAS="LANCZOS", CUBIC="BICUBIC", LINEAR="BILINEAR"),
    "joblib.pool": dict(MemmapingPool="MemmappingPool"),
    "scipy.integrate": dict(cumtrapz="cumulative_trapezoid", trapz="trapezoid"),
    "scipy.linalg": dict(pinv2="pinv"),
}
_MOVED = {
    "scipy.sparse.linalg.eigen.arpack": "scipy.sparse.linalg",
    "sklearn.cross_validation": "sklearn.model_selection",
    "sklearn.externals.joblib": "joblib",
    "sklearn.neighbors.kde": "sklearn.neighbors",
}


def install() -> None:
    for name, renamed in _RENAMED.items():
        after_import(name, functools.partial(_add_old_names, renamed=renamed))
    for old, new in _MOVED.items():
        OFFERED[old] = functools.partial(importlib.import_module, new)
    offer("pkg_resources", ".old_setuptools")
    offer("scipy.misc", ".old_scipy")
    extend("scipy.misc", ".old_scipy")
    extend("scipy.ndimage", ".old_scipy:imread")
    after_import("scipy", lambda scipy: borrow(scipy, np))  # it showed all of NumPy's names as its own
    after_import("scipy.signal", lambda signal: borrow(signal, signal.windows))
    after_import("scipy.linalg", _linalg)
    after_import("h5py", _h5py)
    after_import("matplotlib", _matplotlib)
    after_import("matplotlib.mlab", lambda mlab: add(mlab, normpdf=_normpdf, bivariate_normal=_bivariate_normal))
    after_import("matplotlib.pyplot", _pyplot)
    after_import("pandas", _pandas)
    after_import("yaml", _yaml)


def _add_old_names(module: Any, renamed: dict[str, str]) -> None:
    add(module, **{old: getattr(module, new) for old, new in renamed.items() if hasattr(module, new)})


def _linalg(linalg: Any) -> None:
    usual = linalg.solve

    @functools.wraps(usual)
    def solve(*args: Any, sym_pos: bool = False, **kwargs: Any) -> Any:
        return usual(*args, **kwargs, **({"assume_a": "pos"} if sym_pos else {}))

    linalg.solve = solve


def _yaml(yaml: Any) -> None:
    """With no Loader it reads tuples and the like too, as PyYAML 5 did. It calls nothing that a file names."""
    if hasattr(yaml, "FullLoader"):  # and so is not a script's own yaml.py
        yaml.load.__defaults__ = yaml.load_all.__defaults__ = (yaml.FullLoader,)


def _h5py(h5py: Any) -> None:
    """Before version 3, a file that was opened with no mode was made if it did not exist."""
    usual = h5py.File.__init__

    @functools.wraps(usual)
    def initialise(file: Any, name: Any, mode: str | None = None, *args: Any, **kwargs: Any) -> None:
        is_new = mode is None and isinstance(name, (str, os.PathLike)) and not os.path.exists(name)
        usual(file, name, "a" if is_new else mode or "r", *args, **kwargs)

    h5py.File.__init__ = initialise
    add(h5py.Dataset, value=property(lambda dataset: dataset[()]))


def _matplotlib(matplotlib: Any) -> None:
    usual = matplotlib.use

    @functools.wraps(usual)
    def use(backend: str, warn: bool = False, force: bool = True) -> None:
        usual(backend, force=force)

    matplotlib.use = use


def _normpdf(x: Any, mu: Any, sigma: Any) -> Any:
    return np.exp(-0.5 * np.square((x - mu) / sigma)) / (np.sqrt(2 * np.pi) * sigma)


def _bivariate_normal(
    X: Any, Y: Any, sigmax: float = 1.0, sigmay: float = 1.0, mux: float = 0.0, muy: float = 0.0, sigmaxy: float = 0.0
) -> Any:
    """The density of X, times that of Y given X. `sigmaxy` is their covariance."""
    slope = sigmaxy / sigmax**2
    return _normpdf(X, mux, sigmax) * _normpdf(Y, muy + slope * (X - mux), np.sqrt(sigmay**2 - slope * sigmaxy))


def _pyplot(pyplot: Any) -> None:
    add(pyplot, hold=_hold)
    add(pyplot.cm, get_cmap=pyplot.get_cmap)
    rename_keywords(pyplot.Axes, "hist", normed="density")
    styles = pyplot.style.library
    styles.update({name.replace("-v0_8", ""): style for name, style in styles.items()})  # such as seaborn-darkgrid
    canvas = importlib.import_module("matplotlib.backends.backend_agg").FigureCanvasAgg
    add(canvas, tostring_rgb=lambda it: np.asarray(it.buffer_rgba())[..., :3].tobytes())
    add(pyplot.FigureCanvasBase, set_window_title=lambda it, title: it.manager.set_window_title(title))


def _hold(b: bool = True) -> None:
    """Plots are always added to what is there."""
    if not b:
        raise NotImplementedError("hold(False) is not supplied for old scripts. Call cla() before each plot instead.")


def _pandas(pandas: Any) -> None:
    def append(table: Any, other: Any, ignore_index: bool = False, **kwargs: Any) -> Any:
        parts = other if isinstance(other, list) else [other]
        if isinstance(table, pandas.DataFrame) and not all(isinstance(it, pandas.DataFrame) for it in parts):
            parts = [pandas.DataFrame(parts)]  # rows, as dicts or Series
        return pandas.concat([table, *parts], ignore_index=ignore_index, **kwargs)

    for kind in (pandas.DataFrame, pandas.Series):
        if not hasattr(kind, "append"):
            add(kind, append=append, iteritems=kind.items)
        add(kind, as_matrix=lambda table, columns=None: np.array(table if columns is None else table[columns]))
