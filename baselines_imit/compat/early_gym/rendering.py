"""`gym.envs.classic_control.rendering`: flat shapes in a window. They are drawn by Pillow, so arrays need no display.

Coordinates run rightwards and upwards. Colours are from 0 to 1. Calls of pyglet or OpenGL itself draw nothing here.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Sequence

import numpy as np
from PIL import Image as Picture
from PIL import ImageDraw
from PIL.ImageTransform import AffineTransform

from baselines_imit.runtime.imports import import_extra

__all__ = [
    "Attr",
    "Color",
    "Compound",
    "FilledPolygon",
    "Geom",
    "Image",
    "Line",
    "LineWidth",
    "Point",
    "PolyLine",
    "SimpleImageViewer",
    "Transform",
    "Viewer",
    "make_capsule",
    "make_circle",
    "make_polygon",
    "make_polyline",
]


@dataclass(frozen=True)
class _Pen:
    """`matrix` [3, 3] takes a shape's points to pixels."""

    picture: Any
    matrix: np.ndarray
    color: Sequence[float] = (0, 0, 0, 1)
    width: float = 1
    canvas: Any = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "canvas", ImageDraw.Draw(self.picture, "RGBA"))

    def pixels(self, points: Any) -> list[tuple[float, float]]:
        return [tuple(self.matrix[:2] @ (x, y, 1)) for x, y, *_ in points]

    @property
    def ink(self) -> tuple[int, ...]:
        return tuple(round(255 * part) for part in np.clip(self.color, 0, 1).tolist())


class Attr:
    """Changes how a shape is drawn."""

    def applied_to(self, pen: _Pen) -> _Pen:
        raise NotImplementedError


class Color(Attr):
    def __init__(self, vec4: Sequence[float]) -> None:
        self.vec4 = vec4

    def applied_to(self, pen: _Pen) -> _Pen:
        return replace(pen, color=self.vec4)


class LineWidth(Attr):
    def __init__(self, stroke: float) -> None:
        self.stroke = stroke

    def applied_to(self, pen: _Pen) -> _Pen:
        return replace(pen, width=self.stroke)


class Transform(Attr):
    """Scales, then turns by `rotation` radians, then moves."""

    def __init__(self, translation: Any = (0.0, 0.0), rotation: float = 0.0, scale: Any = (1, 1)) -> None:
        self.translation, self.rotation, self.scale = translation, rotation, scale

    def set_translation(self, newx: float, newy: float) -> None:
        self.translation = (float(newx), float(newy))

    def set_rotation(self, new: float) -> None:
        self.rotation = float(new)

    def set_scale(self, newx: float, newy: float) -> None:
        self.scale = (float(newx), float(newy))

    def applied_to(self, pen: _Pen) -> _Pen:
        cos, sin, (x, y) = np.cos(self.rotation), np.sin(self.rotation), self.translation
        turn_and_move = np.array([[cos, -sin, x], [sin, cos, y], [0, 0, 1]], float)
        return replace(pen, matrix=pen.matrix @ turn_and_move @ np.diag([*self.scale, 1]))


class Geom:
    """A shape. Of its `attrs`, the one added first acts first."""

    def __init__(self) -> None:
        self._color = Color((0, 0, 0, 1.0))
        self.attrs: list[Attr] = [self._color]

    def add_attr(self, attr: Attr) -> None:
        self.attrs.append(attr)

    def set_color(self, r: float, g: float, b: float, alpha: float = 1) -> None:
        self._color.vec4 = (r, g, b, alpha)

    def draw(self, pen: _Pen) -> None:
        for attr in reversed(self.attrs):
            pen = attr.applied_to(pen)
        self._draw(pen)

    def _draw(self, pen: _Pen) -> None:
        raise NotImplementedError


class Point(Geom):
    def _draw(self, pen: _Pen) -> None:
        pen.canvas.point(pen.pixels([(0, 0)]), pen.ink)


class FilledPolygon(Geom):
    def __init__(self, v: Any) -> None:
        super().__init__()
        self.v = v

    def _draw(self, pen: _Pen) -> None:
        pen.canvas.polygon(pen.pixels(self.v), pen.ink)


class PolyLine(Geom):
    def __init__(self, v: Any, close: bool) -> None:
        super().__init__()
        self.v, self.close, self.linewidth = v, close, LineWidth(1)
        self.add_attr(self.linewidth)

    def set_linewidth(self, x: float) -> None:
        self.linewidth.stroke = x

    def _draw(self, pen: _Pen) -> None:
        points = pen.pixels(self.v)
        pen.canvas.line(points + points[:1] if self.close else points, pen.ink, round(pen.width))


class Line(PolyLine):
    def __init__(self, start: Any = (0.0, 0.0), end: Any = (0.0, 0.0)) -> None:
        super().__init__([], False)
        self.start, self.end = start, end

    def _draw(self, pen: _Pen) -> None:
        self.v = [self.start, self.end]
        super()._draw(pen)


class Compound(Geom):
    """Several shapes in one colour."""

    def __init__(self, gs: Sequence[Geom]) -> None:
        super().__init__()
        self.gs = gs
        for geom in gs:
            geom.attrs = [attr for attr in geom.attrs if not isinstance(attr, Color)]

    def _draw(self, pen: _Pen) -> None:
        for geom in self.gs:
            geom.draw(pen)


class Image(Geom):
    """A picture file, centred on the origin."""

    def __init__(self, fname: str, width: float, height: float) -> None:
        super().__init__()
        self.img, self.width, self.height = Picture.open(fname).convert("RGBA"), width, height

    def _draw(self, pen: _Pen) -> None:
        scale = (self.width / self.img.width, -self.height / self.img.height)
        matrix = Transform((-self.width / 2, self.height / 2), 0, scale).applied_to(pen).matrix
        if np.linalg.det(matrix) != 0:
            backwards = AffineTransform(np.linalg.inv(matrix)[:2].ravel().tolist())
            placed = self.img.transform(pen.picture.size, backwards)
            pen.picture.paste(placed, mask=placed)


def make_polygon(v: Any, filled: bool = True) -> Geom:
    return FilledPolygon(v) if filled else PolyLine(v, True)


def make_polyline(v: Any) -> Geom:
    return PolyLine(v, False)


def make_circle(radius: float = 10, res: int = 30, filled: bool = True) -> Geom:
    angles = np.linspace(0, 2 * np.pi, res, endpoint=False)
    return make_polygon(radius * np.stack([np.cos(angles), np.sin(angles)], 1), filled)


def make_capsule(length: float, width: float) -> Geom:
    """From the origin along the x axis."""
    radius = width / 2
    near, far = make_circle(radius), make_circle(radius)
    far.add_attr(Transform((length, 0)))
    return Compound([make_polygon([(0, -radius), (0, radius), (length, radius), (length, -radius)]), near, far])


class SimpleImageViewer:
    """A window, which is opened at the first image."""

    def __init__(self, display: Any = None, maxwidth: int = 500) -> None:
        self.isopen, self._pygame = False, None

    def imshow(self, arr: np.ndarray) -> None:
        pygame = self._pygame = self._pygame or import_extra("pygame", "video", "Showing an env")
        size = arr.shape[1::-1]
        window = pygame.display.get_surface()
        if window is None or window.get_size() != size:
            window = pygame.display.set_mode(size)
        pygame.surfarray.blit_array(window, arr.swapaxes(0, 1))
        pygame.display.flip()
        self.isopen = not pygame.event.get(pygame.QUIT)

    def close(self) -> None:
        if self._pygame is not None:
            self._pygame.display.quit()
        self.isopen = False


class Viewer:
    def __init__(self, width: int, height: int, display: Any = None) -> None:
        self.width, self.height, self.isopen, self.transform = int(width), int(height), True, Transform()
        self.geoms: list[Geom] = []
        self.onetime_geoms: list[Geom] = []
        self._window = SimpleImageViewer()

    def set_bounds(self, left: float, right: float, bottom: float, top: float) -> None:
        x, y = self.width / (right - left), self.height / (top - bottom)
        self.transform = Transform((-left * x, -bottom * y), scale=(x, y))

    def add_geom(self, geom: Geom) -> None:
        self.geoms.append(geom)

    def add_onetime(self, geom: Geom) -> None:
        self.onetime_geoms.append(geom)

    def get_array(self) -> np.ndarray:
        picture = Picture.new("RGB", (self.width, self.height), "white")
        upwards = np.array([[1, 0, 0], [0, -1, self.height], [0, 0, 1]], float)
        for geom in (*self.geoms, *self.onetime_geoms):
            geom.draw(self.transform.applied_to(_Pen(picture, upwards)))
        return np.array(picture)

    def render(self, return_rgb_array: bool = False) -> Any:
        image, self.onetime_geoms = self.get_array(), []
        if return_rgb_array:
            return image
        self._window.imshow(image)
        return self._window.isopen

    def _once(self, geom: Any, color: Any = None, linewidth: float | None = None) -> Geom:
        if color is not None:
            geom.set_color(*color)
        if linewidth is not None:
            geom.set_linewidth(linewidth)
        self.add_onetime(geom)
        return geom

    def draw_circle(self, radius: float = 10, res: int = 30, filled: bool = True, **attrs: Any) -> Geom:
        return self._once(make_circle(radius, res, filled), **attrs)

    def draw_polygon(self, v: Any, filled: bool = True, **attrs: Any) -> Geom:
        return self._once(make_polygon(v, filled), **attrs)

    def draw_polyline(self, v: Any, **attrs: Any) -> Geom:
        return self._once(make_polyline(v), **attrs)

    def draw_line(self, start: Any, end: Any, **attrs: Any) -> Geom:
        return self._once(Line(start, end), **attrs)

    def close(self) -> None:
        self._window.close()
        self.isopen = False
