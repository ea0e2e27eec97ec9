"""Reads a sweep's file, and turns its grids, random search and seeds into trials."""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, Iterator, Mapping, Sequence

import numpy as np
import yaml

from baselines_imit.runs.config_file import MAX_BYTES, read_config
from baselines_imit.runs.plan import settings_class
from baselines_imit.runtime.errors import UserError, did_you_mean
from baselines_imit.runtime.settings import Settings, setting
from baselines_imit.storage.files import read_text
from baselines_imit.studies.sweep import MAX_TRIALS, Trial, as_flag_value, safe_name

__all__ = ["read_sweep", "trials_of"]

KEYS = ("settings", "grid", "random", "samples", "seeds", "learners")
_THE_SWEEPS_OWN = ("log_path", "resume", "save_path")
_BUDGETS_IN_THE_ENV = ("num_timesteps", "total_timesteps", "max_episodes")


@dataclass
class _Counts(Settings):
    samples: int = setting(1, "Draws of the random settings, for each point of the grid.", at_least=1)


def read_sweep(source: Path) -> dict[str, Any]:
    config = read_config(source)
    with contextlib.suppress(yaml.YAMLError):  # JSON that is no YAML
        root: Any = yaml.compose(read_text(source, "settings", MAX_BYTES).expandtabs(), yaml.BaseLoader)
        for key, node in root.value:
            for items in _lists_in(node):
                _refuse_split_numbers(items, source, may_be_fractions=key.value != "seeds")
    return config


def _lists_in(node: Any) -> Iterator[Sequence[Any]]:
    if isinstance(node, yaml.SequenceNode):
        yield node.value
        for item in node.value:
            yield from _lists_in(item)
    elif isinstance(node, yaml.MappingNode):
        for _, value in node.value:
            yield from _lists_in(value)


def _refuse_split_numbers(items: Sequence[Any], source: Path, may_be_fractions: bool) -> None:
    """YAML reads [10,000, 20,500] as four numbers, and [0,5, 1] as three. [100,200] stays two numbers."""
    pairs = list(zip(items, items[1:]))
    touching = [(left, right) for left, right in pairs if right.start_mark.index == left.end_mark.index + 1]
    has_spaces_too = len(touching) < len(pairs)
    for left, right in touching:
        text = f"{left.value},{right.value}"
        has_leading_zero = re.fullmatch(r"-?\d+,0\d+", text)
        is_thousands = re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", text)
        is_fraction = may_be_fractions and re.fullmatch(r"-?0,\d+", text)
        if has_leading_zero or (has_spaces_too and (is_thousands or is_fraction)):
            raise UserError(
                f"Line {left.start_mark.line + 1} of {source} has {text}, which could be one number or two. "
                "Write numbers without commas, as in 10000 or 0.5, and put a space after each comma of a list."
            )


def _plain(name: Any) -> str:
    return str(name).replace("-", "_")


def trials_of(config: Mapping[str, Any], source: Path, say: Callable[[str], Any] = lambda note: None) -> list[Trial]:
    """In a fixed order. A draw depends only on its setting and number, so more samples keep the earlier ones."""
    fixed, grid, random, learners, samples = _checked(config, source)
    combinations = list(itertools.product(itertools.product(*grid.values()), range(samples)))
    points = [(dict(zip(grid, values)), sample) for values, sample in combinations]
    draws = [{name: _draw(name, rule, sample, source) for name, rule in random.items()} for sample in range(samples)]
    algs = {str({**fixed, **point, **draws[sample]}.get("alg")) for point, sample in points}
    for alg in set(learners) - algs:
        raise UserError(f"In {source}, `learners` names {alg}, which no trial uses.{did_you_mean(alg, algs)}")
    withheld = {alg: _withheld_from(alg, algs, [*fixed, *grid, *random], say) for alg in sorted(algs)}

    trials = {}
    for (point, sample), seed in itertools.product(points, config.get("seeds", [None])):
        settings = {**fixed, **point, **draws[sample]}
        alg = str(settings.get("alg"))
        own = learners.get(alg) or {}
        replaced = [*withheld[alg], *_replaced_by(own, alg, list(settings))]
        settings = {**{name: it for name, it in settings.items() if name not in replaced}, **own}

        parts = [_folder_name({name: it for name, it in point.items() if name not in replaced})]
        parts += [f"sample_{sample}"] if set(random) - set(replaced) else []
        if seed is not None:
            parts.append(_folder_name({"seed": seed}))
            settings["seed"] = seed
        name = "/".join(filter(None, parts)) or "run"
        trials[name] = Trial(name, {key: as_flag_value(value) for key, value in settings.items()})
    return list(trials.values())


def _checked(config: Mapping[str, Any], source: Path) -> tuple[Any, Any, Any, Any, int]:
    for key in set(config) - set(KEYS):
        raise UserError(
            f"Unknown key '{key}' in {source}.{did_you_mean(key, KEYS)} Put a run's settings under `settings`."
        )
    fixed, grid, random, learners = (config.get(key) or {} for key in ("settings", "grid", "random", "learners"))
    if not all(isinstance(it, dict) for it in (fixed, grid, random)):
        raise UserError(f"In {source}, settings, grid and random must each map settings to values.")
    if not isinstance(learners, dict) or not all(isinstance(it, dict) for it in learners.values()):
        raise UserError(f"In {source}, learners must give each learner's settings, as in {{gail: {{d_step: 2}}}}.")
    seeds = {"seed": config["seeds"]} if "seeds" in config else {}
    for name, values in {**grid, **seeds}.items():
        if not isinstance(values, list) or not values or len({str(as_flag_value([it])) for it in values}) < len(values):
            raise UserError(f"In {source}, {name} must be a list of different values, such as [0, 1, 2].")

    names = [*map(_plain, [*fixed, *grid, *random, *seeds])]
    own_names = {_plain(name) for settings in learners.values() for name in settings}
    wrong = {name for name in names if names.count(name) > 1}
    wrong |= {*names, *own_names} & set(_THE_SWEEPS_OWN) | own_names & {"alg", *seeds}
    for name in wrong:
        raise UserError(f"In {source}, {name} is given twice, or is the sweep's to set. Remove one.")

    samples = _Counts(config.get("samples", 1)).samples
    if samples > 1 and not random:
        raise UserError(f"In {source}, samples needs settings under `random`. For repeats, give seeds.")
    if samples * np.prod([float(len(it)) for it in {**grid, **seeds}.values()]) > MAX_TRIALS:
        raise UserError(f"{source} asks for more than the limit of {MAX_TRIALS:,} trials. Make it smaller.")
    return fixed, grid, random, learners, samples


def _withheld_from(alg: str, algs: set[str], names: Sequence[str], say: Callable[[str], Any]) -> list[str]:
    """Beside learners that step an env, cloning does not take their budget, which it would count in samples."""
    if len(algs) == 1 or settings_class(alg).needs_env or not any(settings_class(it).needs_env for it in algs):
        return []
    budgets = [name for name in names if _plain(name) in _BUDGETS_IN_THE_ENV]
    for name in budgets:
        say(f"{alg} steps no env, so {name} does not apply to it. Its own budget can go under `learners`.")
    if "max_iters" in map(_plain, names):
        say(f"For {alg}, max_iters counts epochs. Another budget for it can go under `learners`.")
    return budgets


def _replaced_by(own: Mapping[str, Any], alg: str, names: Sequence[str]) -> list[str]:
    """The shared settings that give way to a learner's own: those under any spelling, and one budget to another."""
    if not own:
        return []
    return [name for name in names if not _survives(name, own, settings_class(alg))]


def _survives(name: str, own: Mapping[str, Any], learner: Any) -> bool:
    shared = object()
    return any(value is shared for value in learner.layered({name: shared}, own).values())


def _folder_name(values: Mapping[str, Any]) -> str:
    return safe_name(",".join(f"{name}={value}" for name, value in values.items()))


def _draw(name: str, rule: Any, sample: int, source: Path) -> Any:
    fraction = int(hashlib.sha256(f"{name} {sample}".encode()).hexdigest()[:13], 16) / 16**13
    try:
        ((kind, values),) = rule.items()
        if kind == "choice" and isinstance(values, list):
            return values[int(fraction * len(values))]
        low, high = map(float, values)
        draws: dict[str, Callable[[], Any]] = {
            "uniform": lambda: float(f"{low + fraction * (high - low):.4g}"),
            "loguniform": lambda: float(f"{math.exp(math.log(low) + fraction * math.log(high / low)):.4g}"),
            "randint": lambda: int(low + fraction * (high - low + 1) // 1),
        }
        if low <= high:
            return draws[kind]()
    except (AttributeError, ValueError, TypeError, LookupError, ArithmeticError):
        pass
    raise UserError(
        f"In {source}, the random setting {name} must be {{choice: [...]}}, or uniform, loguniform or randint with "
        "[low, high]."
    )
