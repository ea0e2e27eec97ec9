"""Saves and loads the models, with their settings."""

from __future__ import annotations

import contextlib
import dataclasses
import tempfile
from pathlib import Path
from typing import Any, Iterator, Mapping

from baselines_imit.common.vec_env import DummyVecEnv, VecNormalize
from baselines_imit.common.vec_env.vec_normalize import unwrap_vec_normalize
from baselines_imit.engine.settings import LIMITS
from baselines_imit.envs.stand_in import StandIn
from baselines_imit.formats.files import announce, read_model
from baselines_imit.formats.model_file import ModelFile
from baselines_imit.objects import saved_settings
from baselines_imit.runtime import expressions, mpi, notices
from baselines_imit.storage.files import user_path

__all__ = ["as_path", "load", "save"]

_NOT_SAVED = (*LIMITS, "init_path", "load_path", "transfer_weights", "checkpoint_dir", "save_path")


def save(model: Any, target: Any) -> None:
    """To a path, which gets .zip if it has no extension, or to an open binary file."""
    learner, settings = model.learner, model.learner.settings
    saved = {name: value for name, value in settings.as_dict().items() if name not in _NOT_SAVED}
    functions = [name for name in saved if callable(getattr(settings, name)) and str(saved[name]).startswith("<")]
    training = {
        "class": type(model).__name__,
        "policy": model.policy,
        "settings": {name: value for name, value in saved.items() if name not in functions},
        "functions": [*model.lost_functions, *functions],
        "counters": [learner.iteration, learner.num_timesteps],
    }
    file = dataclasses.replace(learner.agent.model_file(), training=training)
    if hasattr(target, "write"):
        with tempfile.TemporaryDirectory() as folder:
            file.write(Path(folder, "model"))
            target.write(Path(folder, "model").read_bytes())
    else:
        path = user_path(target)
        file.write(path if path.suffix else path.with_name(f"{path.name}.zip"))


@contextlib.contextmanager
def as_path(source: Any) -> Iterator[Any]:
    """`source` itself, or the path of a copy if it is an open binary file."""
    if not hasattr(source, "read"):
        yield source
        return
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model").write_bytes(source.read())
        yield Path(folder, "model")


def _read(cls: Any, source: Any, stats: Any, activation: str | None) -> tuple[ModelFile, dict[str, Any], list[str]]:
    """The model, the settings that it holds for this class, and the names of those that it could not hold."""
    with as_path(source) as path:
        file = read_model(path, stats, activation)
        names = [base.__name__ for base in cls.__mro__]  # a script's subclass loads the files of its base
        if file.origin.startswith("stable-baselines") and file.path is not None:
            values, functions = saved_settings.read(file.path, names)
        else:
            training = file.training if file.training.get("class") in names else {}
            values, functions = training.get("settings", {}), training.get("functions", [])
    spellings = cls.settings_class.spellings()
    return file, cls.settings_class.canonical(values), [spellings.get(name, name) for name in functions]


def _stand_in(file: ModelFile, settings: Mapping[str, Any]) -> Any:
    env = StandIn(file.observation_space, file.action_space, file.env_id, expressions.parse(file.env_kwargs))
    count = settings.get("nminibatches", 4) if "lstm" in str(settings.get("network")) else 1
    venv = DummyVecEnv([lambda: env] * count)
    return VecNormalize(venv, ob=False) if file.statistics["ret_rms"] else venv  # to keep those statistics


def _replacements(cls: Any, custom_objects: Mapping[str, Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """In stable-baselines `custom_objects` also stand in for what will not unpickle, and here nothing is unpickled."""
    known = cls.settings_class.spellings()
    custom = cls.settings_class.canonical(custom_objects)
    unused = set(custom) - set(known) - {"policy", "policy_class", "observation_space", "action_space"}
    if unused:
        notices.warn(f"{cls.__name__} has no setting {', '.join(sorted(unused))}, so custom_objects leaves it unused.")
    return {**{name: custom[name] for name in custom if name in known}, **cls.settings_class.canonical(kwargs)}


def load(cls: Any, source: Any, env: Any, custom_objects: Mapping[str, Any], kwargs: Mapping[str, Any]) -> Any:
    given = _replacements(cls, custom_objects, kwargs)
    given.pop("policy", None)  # the file describes its network
    stats, activation = given.pop("stats", None), given.pop("activation", None)
    file, saved, functions = mpi.world().from_root(lambda: _read(cls, source, stats, activation))
    wrapper = unwrap_vec_normalize(env)
    if wrapper is not None and wrapper.has_statistics:
        file = dataclasses.replace(file, notes=[note for note in file.notes if "--stats" not in note])
    file = announce(file)

    known = cls.settings_class.spellings()
    architecture = {name: value for name, value in file.architecture().items() if name in known}
    settings = {**saved, **architecture, **given, "init_path": file}
    env = _stand_in(file, settings) if env is None else env
    # Acting needs no minibatches, so a saved number that does not suit this env is refused only by `learn`.
    defers = "nminibatches" in saved and "nminibatches" not in given
    model = cls("MlpPolicy", env, **{**settings, **({"nminibatches": 1} if defers else {})})
    if defers:
        model.nminibatches = saved["nminibatches"]

    model.policy = file.training.get("policy", model.policy)
    lost = [name for name in functions if name not in given]
    if file.origin == "baselines_imit":
        model.lost_functions = lost
    else:
        model.assumed_settings = lost
    if file.training.get("class") in [base.__name__ for base in cls.__mro__]:
        model.learner.iteration, model.learner.counted_steps = file.training.get("counters", (0, 0))
    return model
