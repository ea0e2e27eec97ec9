"""What tables and plots share: runs sorted into cells, measured on one scale, with a note on every doubtful one."""

from __future__ import annotations

import collections
from dataclasses import dataclass, field
from typing import Any, Callable, Sequence

from baselines_imit.runtime.errors import TrainingError, UserError
from baselines_imit.runtime.settings import setting
from baselines_imit.studies.runs import Run, TrackedRun, name_methods
from baselines_imit.studies.scales import Scales
from baselines_imit.studies.scores import Protocol, model_of, score_of
from baselines_imit.studies.selection import Entry, Selection, ignored_with, renamed
from baselines_imit.studies.summary import DESCRIPTIONS, FEW_SEEDS

__all__ = ["Cell", "Comparison", "ComparisonOptions"]


@dataclass
class ComparisonOptions(Selection, Protocol):
    statistic: str = setting("mean", "What is made of the seeds.", choices=tuple(DESCRIPTIONS))
    aggregate: bool = setting(
        False, "Also give statistics over all tasks, with stratified bootstrap intervals. Returns are then normalised."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.is_over_tasks and self.metric != "success_rate":
            self.normalize = True
        if self.random_return is not None and not self.normalize:
            raise UserError("random_return is the 0 of normalised scores. Add --normalize, or leave it out.")

    @property
    def is_over_tasks(self) -> bool:
        return self.aggregate


@dataclass
class Cell:
    """The runs of one method on one task. `runs` are those that could be measured, and `values` their measurements."""

    row: str
    column: str
    level: str
    task: str
    runs: list[Run] = field(default_factory=list)
    values: list[Any] = field(default_factory=list)

    def __str__(self) -> str:
        return f"'{self.row}', '{self.column}'"

    @property
    def seeds(self) -> list[Any]:
        return [run.settings.get("seed") for run in self.runs]


class Comparison:
    def __init__(self, entries: Sequence[Entry], options: ComparisonOptions) -> None:
        self.entries, self.options = entries, options
        self.scales = Scales([entry.run for entry in entries], options)
        self._notes: list[str] = []
        self._run_of_model: dict[Any, Run] = {}

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys([*self._notes, *self.scales.notes]))

    def note(self, text: str) -> None:
        self._notes.append(text)

    def on_scale(self, run: Run, returns: Any) -> Any:
        return self.scales.of(run.task).normalize(returns) if self.options.normalize else returns

    def score(self, run: Run) -> float:
        """The run's score on its task's scale, with a note if it is not that of a finished training."""
        score = self.on_scale(run, score_of(run, self.options))
        if self.options.metric == "training_return":
            if not run.is_finished:
                self.note(f"Unfinished, and represented by its latest training return: {run}")
            return score
        if run.caveat is not None:
            self.note(f"{run.caveat}: {run}")
        if not isinstance(run, TrackedRun):
            model = model_of(run)
            first = self._run_of_model.setdefault(model.resolve(), run)
            if first.folder != run.folder:
                self.note(f"The runs {first} and {run} have the same save_path, so {model} stands for both.")
        return score

    def cells(self, measure: Callable[[Run], Any], spread_by: str | None = None) -> list[Cell]:
        """`measure` raises a UserError for a run that is to be left out. Runs of a cell may differ in `spread_by`."""
        cells = []
        for (row, column), entries in self._grouped().items():
            runs = [entry.run for entry in entries]
            cell = Cell(row, column, renamed(entries[0].level, self.options.rename or {}), runs[0].task)
            tasks = sorted({run.task for run in runs})
            if len(tasks) > 1:
                raise UserError(f"The cell {cell} mixes the tasks {' and '.join(tasks)}. Select one with `where`.")
            for run in runs:
                try:
                    cell.values.append(measure(run))
                    cell.runs.append(run)
                except (UserError, TrainingError) as error:
                    self.note(f"Left out: {run}: {error}")
            self._check_repeats(cell, spread_by)
            if cell.runs or any(run.config for run in runs):  # stray logs get no row or column
                cells.append(cell)
        return cells

    def _grouped(self) -> dict[tuple[str, str], list[Entry]]:
        new_names = self.options.rename or {}
        groups = collections.defaultdict(list)
        for entry in self.entries:
            groups[renamed(entry.row, new_names), renamed(entry.column, new_names)].append(entry)
        old_names = {"expert", *(name for entry in self.entries for name in (entry.row, entry.column))}
        for key in new_names:
            if all(renamed(name, {key: ""}) == name for name in old_names):
                self.note(f"Nothing is called '{key}', so it was not renamed.")
        return groups

    def _check_repeats(self, cell: Cell, spread_by: str | None) -> None:
        """The runs of a cell should be independent repeats of one experiment."""
        repeats = [(run.settings.get(spread_by or ""), seed) for run, seed in zip(cell.runs, cell.seeds)]
        repeats = [it for it in repeats if it[1] is not None]
        if len(set(map(str, repeats))) < len(repeats):
            self.note(f"A seed counts twice in {cell}.")
        ignored = [*ignored_with(spread_by), *ignored_with(self.options.rows)]
        if len(set(name_methods(cell.runs, ignored))) > 1:
            self.note(f"The runs in {cell} differ in more than their seed.")

    def note_few_seeds(self, counts: Sequence[int]) -> None:
        """Says when bootstrap intervals over so many seeds are missing, or not to be trusted."""
        if 1 in counts:
            self.note("One seed gives no interval. Run more seeds.")
        if any(1 < count < FEW_SEEDS for count in counts):
            self.note(f"A bootstrap interval over fewer than {FEW_SEEDS} seeds of a task is too narrow.")

    def over_tasks(self, cells: Sequence[Cell]) -> dict[tuple[str, str], list[Cell]]:
        """For each level and method, its cell in every row. A method that lacks a row has no comparable aggregate."""
        complete = {}
        for level in dict.fromkeys(cell.level for cell in cells):
            of_level = [cell for cell in cells if cell.level == level]
            rows = list(dict.fromkeys(cell.row for cell in of_level))
            for column in dict.fromkeys(cell.column for cell in of_level):
                by_row = {cell.row: cell for cell in of_level if cell.column == column and cell.runs}
                missing = [row for row in rows if row not in by_row]
                if missing:
                    self.note(f"'{column}' has no aggregate, since it has no score on '{missing[0]}'.")
                else:
                    complete[level, column] = [by_row[row] for row in rows]
        self.note_few_seeds([len(cell.runs) for method in complete.values() for cell in method])
        return complete
