"""Draws charts with matplotlib. What a chart shows is decided in figures.py."""

from __future__ import annotations

import contextlib
import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Iterator, NamedTuple, Sequence

import numpy as np

from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.imports import quietly
from baselines_imit.runtime.settings import Settings, setting
from baselines_imit.storage.files import atomic_write, check_writable, user_path

__all__ = ["Chart", "Line", "Panel", "Style", "as_text", "draw_intervals", "draw_lines", "picture_path", "saved_figure"]

# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#7F7F7F")
_DASHES = ("-", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))
_MARKERS = "osD^v<>"
MAX_LEGEND = len(_COLOURS) * len(_DASHES)


@dataclass
class Style(Settings):
    title: str | None = setting(None, "The figure's title. For one panel it replaces the task's name.")
    xlabel: str | None = setting(None, "The label of the x axis.")
    ylabel: str | None = setting(None, "The label of the y axis.")
    size: str | None = setting(None, "Width and height in inches, as in 5.5x2.5. None: by the number of panels.")
    font_size: float = setting(9.0, "In points, at that size.", at_least=2, at_most=100)
    columns: int | None = setting(None, "Panels in a row. None: up to 3.", at_least=1)
    log_x: bool = setting(False, "A logarithmic x axis.")
    log_y: bool = setting(False, "A logarithmic y axis.")
    xlim: str | None = setting(None, "The ends of the x axis, as in 0:1e6.")
    ylim: str | None = setting(None, "The ends of the y axis, as in -0.1:1.1.")
    counts: bool = setting(True, "Give the number of seeds after each method's name.")

    def __post_init__(self) -> None:
        super().__post_init__()
        inches = self.pair("size")
        if inches is not None and not all(1 <= it <= 50 for it in inches):
            raise UserError(f"size is in inches, from 1 to 50, as in 5.5x2.5, not {self.size}.")
        for name, is_log in (("xlim", self.log_x), ("ylim", self.log_y)):
            ends = self.pair(name)
            if ends is not None and (ends[0] >= ends[1] or (is_log and ends[0] <= 0)):
                raise UserError(f"{name} must rise, and be positive on a logarithmic axis, not {getattr(self, name)}.")

    def pair(self, name: str) -> tuple[float, float] | None:
        text = getattr(self, name)
        if text is None:
            return None
        with contextlib.suppress(ValueError):
            first, second = map(float, re.split("[x:,]", text))
            if math.isfinite(first) and math.isfinite(second):
                return first, second
        raise UserError(f"{name} must be two numbers, as in {'5.5x2.5' if name == 'size' else '0:1e6'}, not {text}.")


class Line(NamedTuple):
    """`value`, `low` and `high` are [points], with NaN where there is no band. With no `x` it is flat, at one value."""

    name: str
    x: np.ndarray | None
    value: np.ndarray
    low: np.ndarray
    high: np.ndarray
    seeds: Sequence[int]  # how many there are, at each point or on each task


@dataclass
class Panel:
    title: str
    xlabel: str
    lines: list[Line] = field(default_factory=list)
    reference: float | None = None  # a dashed line, such as the expert's return


@dataclass
class Chart:
    panels: list[Panel]
    ylabel: str = ""
    reference_name: str = "expert"
    has_markers: bool = False
    is_stepped: bool = False
    shares_y: bool = False  # as normalised scores do


def picture_path(given: str) -> Path:
    path = user_path(given)
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise UserError(f"A plot is a .png, .svg or .pdf file, not {path.name}.")
    check_writable(path)
    return path


def as_text(name: str) -> str:
    """Keeps matplotlib from reading mathematics into a name."""
    return name.replace("$", r"\$")


@contextlib.contextmanager
def saved_figure(path: Path, inches: tuple[float, float], font_size: float = 9) -> Iterator[Any]:
    """A figure that is written to `path` when the block ends."""
    with quietly():  # the first import announces that it builds a font cache
        from matplotlib import rc_context
        from matplotlib.backends.backend_agg import FigureCanvasAgg
        from matplotlib.figure import Figure

    settings = {"font.size": font_size, "axes.titlesize": "medium", "axes.spines.top": False}
    settings.update({"axes.spines.right": False, "pdf.fonttype": 42})  # journals refuse Type 3 fonts
    with rc_context(settings):
        figure = Figure(figsize=inches, dpi=200)
        FigureCanvasAgg(figure)
        yield figure
        with atomic_write(path) as file:
            figure.savefig(file, format=path.suffix[1:].lower())


def draw_lines(path: Path, chart: Chart, style: Style) -> list[str]:
    """A line with a band for each method, and one legend below the panels. Returns notes on what cannot be seen."""
    names = _names(chart)
    count = len(chart.panels)
    columns = min(count, style.columns or (2 if count == 4 else 3))
    rows = math.ceil(count / columns)
    legend_inches = 0.2 * math.ceil(min(len(names) + 1, MAX_LEGEND) / columns)
    inches = style.pair("size") or (max(3.2 * columns, 4.4), 2.6 * rows + legend_inches)

    with saved_figure(path, inches, style.font_size) as figure:
        handles: dict[str | None, Any] = {}
        for number, panel in enumerate(chart.panels):
            shared = figure.axes[0] if chart.shares_y and number else None
            axes = figure.add_subplot(rows, columns, number + 1, sharey=shared)
            for line in panel.lines:
                handles[line.name] = _draw_line(axes, line, names.index(line.name), chart)
            if panel.reference is not None:
                handles[None] = axes.axhline(panel.reference, color="black", linestyle="--", linewidth=0.8)
            _dress(axes, panel, style, alone=count == 1)
            if number % columns == 0:
                axes.set_ylabel(as_text(style.ylabel or chart.ylabel))

        entries = [(handles[name], _label(name, chart, style)) for name in names[:MAX_LEGEND]]
        entries += [(handles[None], as_text(chart.reference_name))] if None in handles else []
        _lay_out(figure, style, count, bottom=_add_legend(figure, entries))

    notes = [f"The legend names only {MAX_LEGEND} of the {len(names)} methods."] if len(names) > MAX_LEGEND else []
    lines = [line for panel in chart.panels for line in panel.lines]
    hidden_x = style.log_x and any(line.x is not None and line.x.min() <= 0 for line in lines)
    if hidden_x or (style.log_y and any(line.value.min() <= 0 for line in lines)):
        notes.append("A logarithmic axis cannot show the values that are 0 or below.")
    return notes


def draw_intervals(path: Path, chart: Chart, style: Style) -> list[str]:
    """Each line is one value with its interval, drawn as a bar beside its name."""
    names, count = _names(chart), len(chart.panels)
    columns = min(count, style.columns or 4)
    rows = math.ceil(count / columns)
    labels = [_label(name, chart, style) for name in names]
    width = max(1.7 * columns, 3.2) + 0.008 * style.font_size * max(map(len, labels))
    inches = style.pair("size") or (width, rows * (0.9 + 0.26 * len(names)))

    with saved_figure(path, inches, style.font_size) as figure:
        for number, panel in enumerate(chart.panels):
            axes = figure.add_subplot(rows, columns, number + 1)
            axes.use_sticky_edges = False
            for line in panel.lines:
                place = names.index(line.name)
                colour = _COLOURS[place % len(_COLOURS)]
                if np.isfinite(line.low[0]):
                    axes.barh(place, line.high[0] - line.low[0], 0.6, line.low[0], color=colour, alpha=0.6)
                axes.vlines(line.value[0], place - 0.3, place + 0.3, color="black", linewidth=1)
            if panel.reference is not None:
                axes.axvline(panel.reference, color="black", linestyle="--", linewidth=0.8)
            axes.set(ylim=(len(names) - 0.4, -0.6), yticks=range(len(names)))
            axes.set_yticklabels(labels if number % columns == 0 else [""] * len(names))
            axes.tick_params(axis="y", length=0)
            axes.spines["left"].set_visible(False)
            _dress(axes, panel, style, alone=count == 1, grid="x", ticks=4)
        _lay_out(figure, style, count, bottom=0)
    return []


def _names(chart: Chart) -> list[str]:
    return list(dict.fromkeys(line.name for panel in chart.panels for line in panel.lines))


def _label(name: str, chart: Chart, style: Style) -> str:
    lines = [line for panel in chart.panels for line in panel.lines if line.name == name]
    counts = sorted({count for line in lines for count in line.seeds})
    label = "\u200b" + as_text(name) if name.startswith("_") else as_text(name)  # a legend hides what starts with _
    if not style.counts or not counts:
        return label
    return f"{label} (n = {counts[0]})" if len(counts) == 1 else f"{label} (n = {counts[0]} to {counts[-1]})"


def _draw_line(axes: Any, line: Line, index: int, chart: Chart) -> Any:
    colour = _COLOURS[index % len(_COLOURS)]
    look = dict(color=colour, linestyle=_DASHES[index // len(_COLOURS) % len(_DASHES)], linewidth=1.4)
    band = dict(color=colour, alpha=0.18, linewidth=0)
    if line.x is None:
        if np.isfinite(line.low[0]):
            axes.axhspan(line.low[0], line.high[0], **band)
        return axes.axhline(line.value[0], **look)

    is_a_point = line.x[0] == line.x[-1]
    if chart.has_markers or is_a_point:
        look.update(marker=_MARKERS[index % len(_MARKERS)], markersize=4)
    if is_a_point:
        axes.vlines(line.x[0], line.low[0], line.high[0], color=colour, alpha=0.5)
    axes.fill_between(line.x, line.low, line.high, step="post" if chart.is_stepped else None, **band)
    return axes.plot(line.x, line.value, drawstyle="steps-post" if chart.is_stepped else "default", **look)[0]


def _dress(axes: Any, panel: Panel, style: Style, alone: bool, grid: str = "both", ticks: int = 5) -> None:
    from matplotlib import ticker

    title = style.title if alone and style.title else panel.title
    axes.set(title=as_text(title), xlabel=as_text(style.xlabel or panel.xlabel))
    axes.grid(alpha=0.25, axis=grid)
    xs = np.concatenate([np.zeros(0), *(line.x for line in panel.lines if line.x is not None)])
    is_large, is_whole = bool(len(xs)) and xs.max() >= 1000, bool(len(xs)) and bool(np.all(xs % 1 == 0))
    if style.log_x:
        axes.set_xscale("log")
    else:
        axes.xaxis.set_major_locator(ticker.MaxNLocator(ticks, integer=is_whole, steps=[1, 2, 2.5, 5, 10]))
        if is_large:
            axes.xaxis.set_major_formatter(ticker.EngFormatter(sep=""))
    if is_whole and not is_large and len(set(xs)) <= 6:  # such as the sizes of the data
        axes.set_xticks(np.unique(xs))
        axes.xaxis.set_major_formatter(ticker.FormatStrFormatter("%g"))
        axes.xaxis.set_minor_locator(ticker.NullLocator())
    if style.log_y:
        axes.set_yscale("log")
    if style.xlim is not None:
        axes.set_xlim(style.pair("xlim"))
    if style.ylim is not None:
        axes.set_ylim(style.pair("ylim"))


def _add_legend(figure: Any, entries: Sequence[tuple[Any, str]]) -> float:
    """In as many columns as fit. Returns the fraction of the figure's height that it takes."""
    handles, labels = zip(*entries)
    for columns in range(min(len(entries), 6), 0, -1):
        legend = figure.legend(handles, labels, loc="lower center", ncol=columns, frameon=False, columnspacing=1.2)
        box = legend.get_window_extent(figure.canvas.get_renderer())
        if box.width <= figure.bbox.width or columns == 1:
            break
        legend.remove()
    return min(box.y1 / figure.bbox.height, 0.7)


def _lay_out(figure: Any, style: Style, panels: int, bottom: float) -> None:
    if style.title and panels > 1:
        figure.suptitle(as_text(style.title), y=0.99)
    for _ in range(2):  # the first pass can change the ticks, and with them the room that is needed
        figure.tight_layout(rect=(0, bottom, 1, 1), pad=0.6)
