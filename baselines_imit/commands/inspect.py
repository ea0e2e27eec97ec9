"""Say what a file or a run folder is."""

from __future__ import annotations

import functools
import json
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Sequence

import numpy as np

from baselines_imit.bench.results import RETURN_COLUMNS, progress_file, read_log
from baselines_imit.commands.parsing import parse_command, say
from baselines_imit.demos.columns import Columns
from baselines_imit.demos.files import find_demonstrations, read_demonstrations
from baselines_imit.engine.discriminator.reward_file import read_reward
from baselines_imit.formats.files import find_model, read_model
from baselines_imit.runtime import spaces
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.settings import setting
from baselines_imit.storage import containers, recognition
from baselines_imit.storage.files import user_path
from baselines_imit.storage.statistics import read_statistics
from baselines_imit.studies.runs import runs_below

USAGE = "run.py inspect PATH [flags]"


@dataclass
class Options(Columns):
    json: bool = setting(False, "Print one JSON object and nothing else.")


def kind_at(path: Path) -> str:
    """One of `recognition.NAMES`, or 'run'. A folder that holds a model stands for it, unless it has logs too."""
    if path.is_dir() and ((path / "config.json").is_file() or progress_file(path) or any(path.glob("*monitor.csv"))):
        return "run"
    try:
        file = find_model(path)
    except UserError:
        if (path / "obs_rms.pkl").exists():
            return "statistics"
        return "runs" if _holds_only_runs(path) else "demonstrations"
    if not file.exists():
        raise UserError(f"There is no file or folder {path}. Check the path.")
    with containers.opened(file, "data") as contents:
        return recognition.kind_of(contents)


def _holds_only_runs(folder: Path) -> bool:
    """As a sweep's folder does."""
    try:
        find_demonstrations(folder)
    except UserError:
        return bool(runs_below(folder))
    return False


def _runs(path: Path, options: Options) -> dict[str, Any]:
    runs = runs_below(path)
    return {
        "format": "folder",
        "runs": len(runs),
        "finished": sum(bool(run.config) and run.is_finished for run in runs),
        "tasks": sorted({run.task for run in runs if run.config}),
        "use": f"python run.py table {_quoted(path)}",
    }


def _demonstrations(path: Path, options: Options) -> dict[str, Any]:
    found = read_demonstrations(find_demonstrations(path), options)
    episodes, first = found.trajectories, found.trajectories[0]
    low = np.min([it.obs.reshape(len(it.obs), -1).min(0) for it in episodes], 0)
    high = np.max([it.obs.reshape(len(it.obs), -1).max(0) for it in episodes], 0)
    constant = int(np.sum(low == high))
    return {
        "format": found.format,
        "env": found.env_id,
        "episodes": len(found),
        "steps": sum(map(len, episodes)),
        "return_mean": found.return_mean,
        "return_std": None if found.return_mean is None else np.std(np.array([it.episode_return for it in episodes])),
        "observations": f"{first.obs.dtype} {first.obs.shape[1:]}",
        "actions": f"{first.acts.dtype} {first.acts.shape[1:]}, from {min(it.acts.min() for it in episodes):.3g} "
        f"to {max(it.acts.max() for it in episodes):.3g}"
        if found.has_actions
        else None,
        "last_observations": len(first.obs) > len(first),
        "reading": list(found.reading),
        "notes": [
            *found.notes,
            *([f"{constant} of the {len(low)} entries of an observation never change."] if constant else []),
        ],
        "use": f"python run.py --alg={'gail' if found.has_actions else 'bco'} "
        f"--env={found.env_id or 'ID'} --expert_trajs_path={_quoted(path)}",
    }


def _policy(path: Path, options: Options) -> dict[str, Any]:
    model = read_model(path)
    inferred = "" if model.knows_spaces else ", inferred"
    return {
        "format": model.origin,
        "env": model.env_id,
        "observations": spaces.summary(model.observation_space) + inferred,
        "actions": spaces.summary(model.action_space) + inferred,
        "network": model.network,
        "layers": model.layers and [len(model.layers[0].w), *(len(layer.b) for layer in model.layers)],
        "scales_observations": bool(model.scalings),
        "trainable": bool(model.variables),
        "notes": list(model.notes),
        "use": f"python run.py evaluate {_quoted(path)} --env={model.env_id or 'ID'}",
    }


def _statistics(path: Path, options: Options) -> dict[str, Any]:
    statistics, name = read_statistics(path)
    ob_rms, ret_rms = statistics["ob_rms"], statistics["ret_rms"]
    return {
        "format": name,
        "observation_shape": ob_rms and list(np.shape(ob_rms["mean"])),
        "observation_count": ob_rms and ob_rms["count"],
        "return_count": ret_rms and ret_rms["count"],
        "notes": [] if ob_rms else ["It has no observation statistics, which are the ones that a model needs."],
        "use": f"python run.py evaluate MODEL --stats {_quoted(path)}",
    }


def _log(path: Path, options: Options) -> dict[str, Any]:
    log = read_log(path)
    notes, columns = ["Its last line is unfinished, and is left out."] if log.torn else [], log.columns
    if not log.is_monitor:
        returns = next((columns[name] for name in RETURN_COLUMNS if len(columns.get(name, ()))), [None])
        rows = len(next(iter(columns.values()), ()))
        facts = {"format": "progress", "rows": rows, "columns": list(columns), "last_return": returns[-1]}
        return {**facts, "notes": notes, "use": f"baselines_imit.logger.read_csv({str(path)!r})"}
    count = len(columns["r"])
    return {
        "format": "monitor",
        "env": log.header.get("env_id"),
        "episodes": count,
        "steps": int(np.nansum(columns["l"])),
        "return_mean": columns["r"].mean() if count else None,
        "last_100_return_mean": columns["r"][-100:].mean() if count else None,
        "notes": notes,
        "use": f"baselines_imit.bench.load_results({str(path.parent)!r})",
    }


def _run(path: Path, options: Options) -> dict[str, Any]:
    config, score = (_json_in(path / name) for name in ("config.json", "evaluation.json"))
    monitors = [_log(file, options) for file in sorted(path.glob("*monitor.csv"))]
    progress = progress_file(path)
    logged = _log(progress, options) if progress else {}
    try:
        model = find_model(path).name
    except UserError:
        model = None
    settings = config.get("settings", {})
    return {
        "format": "baselines_imit" if "settings" in config else "baselines",
        "alg": settings.get("alg"),
        "env": settings.get("env") or next((it["env"] for it in monitors), None),
        "command": config.get("command"),
        "episodes": sum(it["episodes"] for it in monitors),
        "steps": sum(it["steps"] for it in monitors),
        "rows": logged.get("rows", 0),
        "last_return": logged.get("last_return"),
        "score": score.get("return_mean") if model in ("model-final", None) else None,
        "model": model,
        "use": f"python run.py evaluate {_quoted(path)}"
        if model
        else f"baselines_imit.bench.load_results({str(path)!r})",
    }


def _json_in(path: Path) -> dict[str, Any]:
    with containers.explained(path, "JSON"):
        return dict(json.loads(path.read_text(encoding="utf-8-sig"))) if path.is_file() else {}


def _state(path: Path, options: Options) -> dict[str, Any]:
    return {"format": "baselines_imit", "use": f"python run.py --resume --log_path={_quoted(path.parent)}"}


def _reward(path: Path, options: Options) -> dict[str, Any]:
    tree = read_reward(path)
    seen = [name[4:] for name in ("use_state", "use_action", "use_next_state", "use_done") if tree["settings"][name]]
    return {
        "format": "baselines_imit",
        "learned_by": tree["kind"],
        "env": tree["env_id"],
        "observations": spaces.summary(tree["observation_space"]),
        "depends_on": seen,
        "use": f"python run.py --alg=trpo_mpi --env={tree['env_id'] or 'ID'} --reward_path={_quoted(path)}",
    }


def _of_bco(flag: str, path: Path, options: Options) -> dict[str, Any]:
    return {"format": "baselines_imit", "use": f"python run.py --alg=bco --env=ID --{flag}={_quoted(path)}"}


def _quoted(path: Path) -> str:
    return shlex.quote(str(path))


def _plain(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not np.isfinite(value) else value


def main(argv: Sequence[str]) -> None:
    (word,), options, _ = parse_command(argv, Options, USAGE, "one path")
    path = user_path(word)
    kind = kind_at(path)
    readers: dict[str, Any] = {
        "demonstrations": _demonstrations,
        "policy": _policy,
        "statistics": _statistics,
        "log": _log,
        "run": _run,
        "runs": _runs,
        "reward": _reward,
        "inverse_model": functools.partial(_of_bco, "bco_inv_load"),
        "exploration": functools.partial(_of_bco, "bco_expl_load"),
    }
    with containers.explained(path, recognition.NAMES.get(kind, "a run")):
        facts = {
            "kind": kind,
            **{name: _plain(value) for name, value in readers.get(kind, _state)(path, options).items()},
        }
    if options.json:
        return say(json.dumps(facts))
    for name, value in facts.items():
        for item in value if name in ("notes", "reading") else [value]:
            text = "unknown" if item is None else f"{item:.6g}" if isinstance(item, float) else str(item)
            say(f"{'note' if name == 'notes' else name.replace('_', ' ')}: " + "".join(filter(str.isprintable, text)))
