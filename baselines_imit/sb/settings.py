from __future__ import annotations

import dataclasses
from dataclasses import dataclass
from typing import Any, ClassVar, Container, Iterable, Mapping, TypeVar

from baselines_imit.engine import sb_bridge
from baselines_imit.engine.settings import LearnerSettings
from baselines_imit.runtime import mpi, spaces
from baselines_imit.runtime.errors import UserError, did_you_mean
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.settings import setting

S = TypeVar("S", bound="SbSettings")

# Of the settings that every learner has.
_APPLY = (
    "total_timesteps",
    "seed",
    "init_path",
    "load_path",
    "checkpoint_dir",
    "save_interval",
    "keep_last",
    "num_eval",
)


@dataclass
class SbSettings(LearnerSettings):
    alg: ClassVar[str]

    policy: str = setting("MlpPolicy", "MlpPolicy, or LnMlpPolicy where there is one.")
    iteration_steps: int = setting(10_000, "The env steps between two rows of the log.", at_least=1)
    model_kwargs: dict | None = setting(
        None, "The keywords of stable-baselines' class. Each is a flag too, as in --learning_rate=1e-3."
    )
    reward_fn: Any = dataclasses.field(default=None, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        plain = LearnerSettings()
        for name in self._unused():
            if getattr(self, name) != getattr(plain, name):
                raise UserError(f"{self.alg} has no setting {name}. `--alg={self.alg} --help` lists its settings.")
        if mpi.world().size > 1:
            raise UserError(f"{self.alg} runs in one process. Leave mpirun out, or use ppo2 or trpo_mpi.")

    @staticmethod
    def _unused() -> list[str]:
        return [it.name for it in dataclasses.fields(LearnerSettings) if it.metadata and it.name not in _APPLY]

    @classmethod
    def from_kwargs(cls: type[S], kwargs: Mapping[str, Any], also_known: Iterable[str] = ()) -> S:
        values, theirs = cls.canonical(kwargs), sb_bridge.keywords(sb_bridge.model_class(cls.alg))
        ours = {it.name for it in dataclasses.fields(cls)}
        moved = {name: values.pop(name) for name in list(values) if name not in ours}
        for name in set(moved) - set(theirs):
            raise UserError(
                f"Unknown setting '{name}' for {cls.alg}.{did_you_mean(name, [*theirs, *_APPLY, *also_known])}"
            )
        settings = cls(**values)
        settings.model_kwargs = {**(settings.model_kwargs or {}), **moved} or None
        return settings

    def as_dict(self) -> dict[str, Any]:
        return {name: value for name, value in super().as_dict().items() if name not in self._unused()}

    @classmethod
    def help(cls, values: Mapping[str, Any], leave_out: Container[str] = ()) -> str:
        theirs = ", ".join(sb_bridge.keywords(sb_bridge.model_class(cls.alg)))
        hidden = [it.name for it in dataclasses.fields(cls) if it.name in leave_out or it.name in cls._unused()]
        return f"{super().help(values, hidden)}\n  The keywords are: {theirs}."

    def with_inputs(self: S, env: Env) -> S:
        spaces.check_supported(env.observation_space, env.action_space)
        if spaces.is_image(env.observation_space):
            raise UserError(f"{self.alg}'s convolutional models cannot be saved in a run folder. Use ppo2.")
        sb_bridge.check_env(sb_bridge.model_class(self.alg), env)
        model = self.start_model
        if model is not None and "stable-baselines" not in model.origin:
            raise UserError(f"{self.alg} goes on only from stable-baselines' own file. Give a run's sb-model-final.")
        return self
