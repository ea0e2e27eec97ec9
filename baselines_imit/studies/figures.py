"""What the plots of many runs show: learning curves, scores against a setting, and statistics over tasks."""

from __future__ import annotations

import collections
import functools
import itertools
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Sequence

import numpy as np

from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.settings import setting
from baselines_imit.studies import aggregates
from baselines_imit.studies.comparison import Cell, Comparison, ComparisonOptions
from baselines_imit.studies.drawing import Chart, Line, Panel, Style, draw_intervals, draw_lines
from baselines_imit.studies.logs import Curve, NoReturns, learning_curve, read_curve, trailing_mean
from baselines_imit.studies.runs import Run, check_names, natural_order
from baselines_imit.studies.scores import Protocol
from baselines_imit.studies.selection import Entry, renamed
from baselines_imit.studies.summary import DESCRIPTIONS, RESAMPLES, Summary, summarize

__all__ = ["PlotOptions", "chart_of", "draw_against_trajectories", "draw_curves", "learning_curve", "plot"]

POINTS = 200
EVALUATION_RETURN = "eval_eprewmean"


@dataclass
class PlotOptions(Style, ComparisonOptions):
    kind: str = setting(
        "lines",
        "A line for each method; or over all tasks the aggregates with their intervals, the performance profiles, or "
        "the probabilities of improvement.",
        choices=("lines", "intervals", "profile", "improvement"),
    )
    x: str = setting("steps", "steps, for learning curves; or trajectories or a setting, to draw final scores against.")
    y: str | None = setting(None, "For learning curves, a metric of progress.csv. None: the training return.")
    smooth: int = setting(1, "Average each curve over this many of its last points.", at_least=1)

    @property
    def is_over_tasks(self) -> bool:
        return self.aggregate or self.kind != "lines"

    @property
    def has_curves(self) -> bool:
        return self.kind == "lines" and self.x == "steps"

    @property
    def x_setting(self) -> str | None:
        return {"steps": None, "trajectories": "num_expert_trajs"}.get(self.x, self.x.replace("-", "_"))

    @property
    def shows_returns(self) -> bool:
        return self.y in (None, EVALUATION_RETURN) and self.metric != "success_rate"


def plot(entries: Sequence[Entry], options: PlotOptions, path: Path) -> list[str]:
    """Returns the facts for a caption, and notes on the runs that are left out or in doubt."""
    comparison = Comparison(entries, options)
    chart = chart_of(comparison, options)
    if not any(panel.lines for panel in chart.panels):
        raise UserError("\n".join(["There is nothing to plot.", *comparison.notes[:5]]))
    draw = draw_lines if options.kind in ("lines", "profile") else draw_intervals
    return [_caption(chart, comparison, options), *comparison.notes, *draw(path, chart, options)]


def _caption(chart: Chart, comparison: Comparison, options: PlotOptions) -> str:
    if options.is_over_tasks:
        shown = f"Lines are the {aggregates.NAMES[options.statistic]} over tasks. " if options.kind == "lines" else ""
        sentences = [f"{shown}Intervals are 95%, from a stratified bootstrap."]
    else:
        sentences = [f"Each method shows {DESCRIPTIONS[options.statistic]} over seeds."]
    if not options.has_curves:
        sentences.append(f"Scores are {Protocol.__str__(options)}.")
    elif any(line.x is None for panel in chart.panels for line in panel.lines):
        sentences.append(f"A flat line is {Protocol.__str__(options)}.")
    return " ".join([*sentences, *comparison.scales.described()])


def chart_of(comparison: Comparison, options: PlotOptions) -> Chart:
    if options.kind != "lines":
        methods = comparison.over_tasks(comparison.cells(comparison.score))
        return {"intervals": _intervals, "profile": _profiles, "improvement": _improvements}[options.kind](
            methods, options
        )
    chart = _curves(comparison, options) if options.has_curves else _against_setting(comparison, options)
    chart.reference_name = renamed("expert", options.rename or {})
    chart.shares_y = options.normalize
    if options.statistic == "iqm" or options.aggregate:
        comparison.note_few_seeds([count for panel in chart.panels for line in panel.lines for count in line.seeds])
    return chart


def _curves(comparison: Comparison, options: PlotOptions) -> Chart:
    def measure(run: Run) -> Curve | float:
        try:
            curve = read_curve(run, options.y)
        except NoReturns:
            if not run.config:
                raise
            return comparison.score(run)  # cloning steps no env, so it is a flat line at its score
        if run.settings.get("alg") == "bc" and options.shows_returns:  # its steps are samples of the data
            return comparison.score(run)
        if not run.is_finished:
            comparison.note(f"Unfinished: {run}")
        return curve._replace(y=comparison.on_scale(run, trailing_mean(curve.y, options.smooth)))

    def make_line(name: str, cells: Sequence[Cell]) -> Line:
        by_task = [cell.values for cell in cells]
        curves = [it for values in by_task for it in values if isinstance(it, Curve)]
        if not curves:
            return _line(name, None, [by_task], options)
        if len({it.counts_steps for it in curves}) > 1 or len(curves) < sum(map(len, by_task)):
            raise UserError(f"The runs of '{name}' have logs of different kinds. Give each kind a method of its own.")
        grid = _shared_steps(curves, options.log_x)
        if grid[-1] < 0.9 * max(it.x[-1] for it in curves):
            comparison.note(f"The line of '{name}' ends with its shortest run, at {grid[-1]:,.0f}.")
        on_grid = [np.array([np.interp(grid, it.x, it.y) for it in values]) for values in by_task]
        return _line(name, grid, [[task[:, point] for task in on_grid] for point in range(POINTS)], options)

    def xlabel(cells: Sequence[Cell]) -> str:
        if cells[0].runs[0].settings.get("alg") == "bc" and not options.shows_returns:
            return "Training samples"
        return "Env steps" if getattr(cells[0].values[0], "counts_steps", True) else "Iterations"

    panels = _panels(comparison, comparison.cells(measure), options, make_line, xlabel)
    if options.y not in (None, EVALUATION_RETURN):
        return Chart(panels, str(options.y))
    measured = "evaluation return" if options.y else "training return"
    return Chart(panels, f"Normalised {measured}" if options.normalize else measured.capitalize())


def _shared_steps(curves: Sequence[Curve], logarithmic: bool = False) -> np.ndarray:
    """The range that every run has reached."""
    last = min(curve.x[-1] for curve in curves)
    first = min(last, max(curve.x[0] for curve in curves))
    return np.geomspace(first, last, POINTS) if logarithmic and 0 < first < last else np.linspace(first, last, POINTS)


def _against_setting(comparison: Comparison, options: PlotOptions) -> Chart:
    name = str(options.x_setting)
    if options.x != "trajectories":
        check_names([entry.run for entry in comparison.entries], [name])

    def measure(run: Run) -> tuple[float, float]:
        x = run.settings.get(name)
        if not isinstance(x, (int, float)):
            raise UserError("it used no demonstrations" if options.x == "trajectories" else f"its {name} is no number")
        return x, comparison.score(run)

    def make_line(method: str, cells: Sequence[Cell]) -> Line:
        xs = sorted(set.intersection(*({x for x, _ in cell.values} for cell in cells)))
        if not xs:
            raise UserError(f"'{method}' has no value of {name} on all tasks. Leave aggregate out.")
        points = [[[score for own, score in cell.values if own == x] for cell in cells] for x in xs]
        return _line(method, np.array(xs, float), points, options)

    label = "Expert trajectories" if name == "num_expert_trajs" else name
    panels = _panels(comparison, comparison.cells(measure, spread_by=name), options, make_line, lambda cells: label)
    return Chart(panels, _score_label(options), has_markers=True)


def _panels(
    comparison: Comparison,
    cells: Sequence[Cell],
    options: PlotOptions,
    make_line: Callable[[str, Sequence[Cell]], Line],
    xlabel: Callable[[Sequence[Cell]], str],
) -> list[Panel]:
    """A panel for each row, or for all of them together. Lines with another x axis or task get another panel."""
    groups: list[tuple[str, str | None, list[Cell]]]  # the title, the task, and the cells of one line
    if options.aggregate:
        groups = [(_title_over_tasks(level), None, it) for (level, _), it in comparison.over_tasks(cells).items()]
    else:
        titles = _titles([cell.row for cell in cells])
        groups = [(titles[cell.row], cell.task, [cell]) for cell in cells if cell.runs]

    panels: dict[Any, Panel] = {}
    for title, task, group in groups:
        panel = panels.setdefault((title, task, xlabel(group)), Panel(title, xlabel(group)))
        panel.lines.append(make_line(group[0].column, group))
        if options.normalize:
            panel.reference = 1.0
        elif options.shows_returns and task is not None:
            expert = comparison.scales.expert(task)
            panel.reference = None if expert is None else expert.value
    in_order = list(panels.values())
    return sorted(in_order, key=lambda panel: natural_order(panel.title)) if options.rows else in_order


def _titles(rows: Sequence[str]) -> dict[str, str]:
    """Rows without the module of their env, unless that is all that tells them apart."""
    short = {row: re.sub(r"^[\w.]+:(?=\S)", "", row) for row in rows}
    return short if len(set(short.values())) == len(short) else {row: row for row in rows}


def _title_over_tasks(level: str) -> str:
    return f"All tasks {level}".strip()


def _score_label(options: PlotOptions) -> str:
    return "Normalised score" if options.normalize else options.metric.replace("_", " ").capitalize()


def _line(name: str, x: np.ndarray | None, points: Sequence[Sequence[Any]], options: PlotOptions) -> Line:
    """`points[point][task]` holds the seeds' values."""
    if options.aggregate:
        statistic = aggregates.STATISTICS[options.statistic]
        summaries = [aggregates.estimate(statistic, tasks, resamples=RESAMPLES) for tasks in points]
    else:
        summaries = [summarize(seeds, options.statistic) for (seeds,) in points]
    return _line_of(name, x, summaries, [len(seeds) for tasks in points for seeds in tasks])


def _line_of(name: str, x: np.ndarray | None, summaries: Sequence[Summary], seeds: Sequence[int]) -> Line:
    value, low, high = np.array(summaries, float).T  # None becomes NaN
    return Line(name, x, value, low, high, seeds)


def _by_level(methods: dict[tuple[str, str], list[Cell]]) -> dict[str, dict[str, list[list[float]]]]:
    """The scores [task][seed] of each method, at each level."""
    levels: dict[str, dict[str, list[list[float]]]] = collections.defaultdict(dict)
    for (level, method), cells in methods.items():
        levels[level][method] = [cell.values for cell in cells]
    return levels


def _intervals(methods: dict[tuple[str, str], list[Cell]], options: PlotOptions) -> Chart:
    panels = []
    for level, of_level in _by_level(methods).items():
        for key, statistic in aggregates.STATISTICS.items():
            panel = Panel("\n".join(filter(None, [aggregates.NAMES[key], level])), _score_label(options))
            for name, scores in of_level.items():
                panel.lines.append(_line_of(name, None, [aggregates.estimate(statistic, scores)], [*map(len, scores)]))
            panels.append(panel)
    return Chart(panels)


def _profiles(methods: dict[tuple[str, str], list[Cell]], options: PlotOptions) -> Chart:
    """A profile is a staircase that falls at each run's score."""
    panels = []
    for level, of_level in _by_level(methods).items():
        every_score = np.concatenate([task for scores in of_level.values() for task in scores])
        low, high = min(every_score.min(), 0), max(every_score.max(), 1)
        ends = [low - 0.03 * (high - low), high + 0.03 * (high - low)]
        panel = Panel(_title_over_tasks(level), f"{_score_label(options)} τ")
        for name, scores in of_level.items():
            thresholds = np.unique(np.concatenate([ends, *scores]))
            fractions = [functools.partial(aggregates.fraction_above, threshold=it) for it in thresholds]
            summaries = [aggregates.estimate(fraction, scores, resamples=RESAMPLES) for fraction in fractions]
            panel.lines.append(_line_of(name, thresholds, summaries, [*map(len, scores)]))
        panels.append(panel)
    return Chart(panels, "Fraction of runs with a score above τ", is_stepped=True)


def _improvements(methods: dict[tuple[str, str], list[Cell]], options: PlotOptions) -> Chart:
    panels = []
    for level, of_level in _by_level(methods).items():
        panel = Panel(_title_over_tasks(level), "Probability of improvement", reference=0.5)
        for first, second in itertools.combinations(of_level, 2):
            summary = aggregates.estimate(aggregates.probability_of_improvement, of_level[second], of_level[first])
            panel.lines.append(_line_of(f"P({second} > {first})", None, [summary], []))
        panels.append(panel)
    if methods and not any(panel.lines for panel in panels):
        raise UserError("A probability of improvement needs two methods that have scores on every task.")
    return Chart(panels)


def draw_curves(path: Path, panels: Any, experts: Any, smooth: int = 1) -> None:
    """Draws stored curves. `panels[task][method]` has each seed's steps and returns, and `experts[task]` returns."""
    drawn = []
    for task, methods in panels.items():
        panel = Panel(task, "Env steps", reference=_mean_or_none(experts.get(task)))
        for name, seeds in methods.items():
            curves = [Curve(steps, trailing_mean(returns, smooth)) for steps, returns in seeds]
            grid = _shared_steps(curves)
            on_grid = np.array([np.interp(grid, curve.x, curve.y) for curve in curves])
            panel.lines.append(_line(name, grid, [[point] for point in on_grid.T], PlotOptions()))
        drawn.append(panel)
    draw_lines(path, Chart(drawn, "Training return"), Style())


def draw_against_trajectories(path: Path, panels: Any, experts: Any, normalized: bool) -> None:
    """Draws stored scores. `panels[task][method]` has the number of trajectories and the score of each run."""
    drawn = []
    for task, methods in panels.items():
        panel = Panel(task, "Expert trajectories", reference=1.0 if normalized else _mean_or_none(experts.get(task)))
        for name, runs in methods.items():
            counts = sorted({count for count, _ in runs})
            points = [[[score for own, score in runs if own == count]] for count in counts]
            panel.lines.append(_line(name, np.array(counts, float), points, PlotOptions()))
        drawn.append(panel)
    draw_lines(path, Chart(drawn, "Normalised score" if normalized else "Return", has_markers=True), Style())


def _mean_or_none(values: Sequence[float] | None) -> float | None:
    return float(np.mean(values)) if values else None
