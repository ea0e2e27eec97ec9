"""What `scipy.misc` had until SciPy 1.2, mostly images, on Pillow."""

from __future__ import annotations

from typing import Any

import numpy as np
from PIL import Image
from scipy.special import comb, factorial, logsumexp

__all__ = ["bytescale", "comb", "factorial", "imread", "imresize", "imsave", "logsumexp", "toimage"]

_FILTERS = {"nearest": 0, "lanczos": 1, "bilinear": 2, "bicubic": 3, "cubic": 3}


def bytescale(data: Any, cmin: Any = None, cmax: Any = None, high: int = 255, low: int = 0) -> np.ndarray:
    """Stretches the range from `cmin` to `cmax`, by default the data's own, over the bytes. Bytes stay as they are."""
    data = np.asarray(data)
    if data.dtype == np.uint8:
        return data
    least = float(data.min()) if cmin is None else cmin
    most = float(data.max()) if cmax is None else cmax
    stretched = low + (data - least) * ((high - low) / (most - least or 1))
    return (np.clip(stretched, low, high) + 0.5).astype(np.uint8)


def toimage(arr: Any, high: int = 255, low: int = 0, cmin: Any = None, cmax: Any = None, *, mode: Any = None) -> Any:
    """From [height, width] or [height, width, 3 or 4]. Only the mode 'F' keeps floats."""
    if mode == "F":
        return Image.fromarray(np.asarray(arr, np.float32))
    image = Image.fromarray(bytescale(arr, cmin, cmax, high, low))
    return image if mode is None else image.convert(mode)


def imresize(arr: Any, size: Any, interp: str = "bilinear", mode: str | None = None) -> np.ndarray:
    """`size` is (height, width), a fraction, or as a whole number a percentage."""
    image = toimage(arr, mode=mode)
    if np.ndim(size) == 0:
        size = np.multiply(image.size[::-1], size / 100 if isinstance(size, (int, np.integer)) else size)
    return np.array(image.resize((int(size[1]), int(size[0])), _FILTERS[interp]))


def imread(name: Any, flatten: bool = False, mode: str | None = None) -> np.ndarray:
    with Image.open(name) as image:
        chosen = "F" if flatten else mode or ("RGB" if image.mode == "P" else image.mode)
        return np.array(image.convert(chosen))


def imsave(name: Any, arr: Any, format: str | None = None) -> None:
    toimage(arr).save(name, format)
