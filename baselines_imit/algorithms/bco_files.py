"""BCO's two files: the random steps, and the inverse model. docs/files.md gives their layouts."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from baselines_imit.common.models import Network, make_network
from baselines_imit.demos.transitions import PARTS, Transitions
from baselines_imit.runtime import spaces
from baselines_imit.runtime.env_api import env_id_of, env_kwargs_of
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.storage import archive

__all__ = ["read_exploration", "read_inverse_model", "write_exploration", "write_inverse_model"]

VERSION = 1


def _about(env: Env) -> dict[str, Any]:
    both = f"observations {spaces.summary(env.observation_space)} and actions {spaces.summary(env.action_space)}"
    return {"env_id": env_id_of(env), "env_kwargs": str(env_kwargs_of(env)), "spaces": both}


def _check_env(tree: dict[str, Any], env: Env, path: Path, remedy: str) -> None:
    """Both files stand for one env's dynamics, so another env's would mislead without any error."""
    saved, ours = {name: tree[name] for name in _about(env)}, _about(env)
    if saved != ours:
        theirs, this = (f"{it['env_id']} with {it['env_kwargs']} ({it['spaces']})" for it in (saved, ours))
        raise UserError(f"{path} is of {theirs}, not of {this}. {remedy}")


def write_exploration(path: Path, env: Env, steps: Transitions) -> None:
    archive.write(path, "exploration", VERSION, {**_about(env), **{name: getattr(steps, name) for name in PARTS}})


def read_exploration(path: Path, env: Env) -> Transitions:
    with archive.reading(path, "exploration", VERSION) as tree:
        if env is not None:
            _check_env(tree, env, path, "Name another file, or add --bco_expl_refresh.")
        return Transitions.of(tree)


def write_inverse_model(path: Path, env: Env, network: Network, state: dict[str, Any]) -> None:
    weights = {name: state[name] for name in ("variables", "statistics")}
    archive.write(path, "inverse_model", VERSION, {**_about(env), "network": network.text, **weights})


def read_inverse_model(path: Path, env: Env, network: Network) -> dict[str, Any]:
    path = path / "inverse-model-final" if path.is_dir() else path
    with archive.reading(path, "inverse_model", VERSION) as tree:
        _check_env(tree, env, path, "Give this env's own, or leave bco_inv_load out.")
        saved = tree["network"]
        if saved is not None and saved != network.text and make_network(saved).function != network.function:
            raise UserError(f'{path} has another network than {network}. Give --bco_inv_network="{saved}".')
        return {name: tree[name] for name in ("variables", "statistics")}
