"""The learners of stable-baselines 2.10 itself: its own `learn`, on this project's envs, logs and run folders."""

from __future__ import annotations

import copy
import dataclasses
import functools
import io
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Callable, ClassVar, Iterable, Mapping, TypeVar

import numpy as np

from baselines_imit.callbacks import ConvertCallback, EveryNTimesteps, as_callback
from baselines_imit.common.models import Mlp, make_network
from baselines_imit.common.vec_env import VecEnvWrapper, VecNormalize
from baselines_imit.engine import sb_bridge
from baselines_imit.engine.base_learner import BaseLearner, Metrics
from baselines_imit.engine.collector import Episode
from baselines_imit.engine.discriminator.wrappers import RewardVecEnvWrapper
from baselines_imit.engine.loop import Loop
from baselines_imit.engine.presets import Situation
from baselines_imit.engine.settings import ActorCriticSettings, setting
from baselines_imit.envs.raw import beneath_scaling
from baselines_imit.formats.files import read_model
from baselines_imit.formats.model_file import ModelFile
from baselines_imit.runtime import mpi, spaces
from baselines_imit.runtime.env_api import env_id_of, env_kwargs_of
from baselines_imit.runtime.errors import UserError, did_you_mean
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.policy import Policy
from baselines_imit.storage.files import PathLike, atomic_write, user_path

__all__ = ["SbLearner", "SbSettings", "learner_class"]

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
    "save_path",
)


@dataclass
class SbSettings(ActorCriticSettings):
    heading: ClassVar[str] = "stable-baselines"
    alg: ClassVar[str]

    policy: str = setting("MlpPolicy", "The name of one of its policies, such as CnnPolicy for images.", main=True)
    iteration_steps: int = setting(10_000, "The env steps between two rows of the log.", at_least=1)
    model_kwargs: dict | None = setting(
        None, "The keywords of stable-baselines' class. Each is a flag too, as in --learning_rate=1e-3.", main=True
    )
    reward_fn: Any = dataclasses.field(default=None, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        plain = ActorCriticSettings()
        for name in self._unused():
            if getattr(self, name) != getattr(plain, name):
                raise UserError(f"{self.alg} has no setting {name}. `--alg={self.alg} --help` lists its settings.")
        if mpi.world().size > 1:
            raise UserError(f"{self.alg} runs in one process. Leave mpirun out, or use ppo2 or trpo_mpi.")

    @classmethod
    def has_setting(cls, name: str) -> bool:
        return super().has_setting(name) and name not in cls._unused()

    @staticmethod
    def _unused() -> list[str]:
        return [it.name for it in dataclasses.fields(ActorCriticSettings) if it.metadata and it.name not in _APPLY]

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
    def help_entry(cls, name: str, values: Mapping[str, Any]) -> str:
        entry = super().help_entry(name, values)
        if name != "model_kwargs":
            return entry
        return f"{entry}\n      The keywords are: {', '.join(sb_bridge.keywords(sb_bridge.model_class(cls.alg)))}."

    def with_inputs(self: S, env: Env) -> S:
        spaces.check_supported(env.observation_space, env.action_space)
        sb_bridge.check_env(sb_bridge.model_class(self.alg), env)
        model = self.start_model
        if model is not None and "stable-baselines" not in model.origin:
            raise UserError(f"{self.alg} continues only from stable-baselines' own file. Give a run's sb-model-final.")
        return self


class SbAgent:
    """stable-baselines' `model` with the VecNormalize that it steps, as an agent that can act and be saved."""

    def __init__(self, model: Any, scaling: VecNormalize) -> None:
        self.model, self.scaling = model, scaling

    def save_their_file(self, path: PathLike) -> None:
        contents = io.BytesIO()
        self.model.save(contents)
        with atomic_write(user_path(path)) as file:
            file.write(contents.getvalue())

    def model_file(self) -> ModelFile:
        """The policy with its observation normalisation, which runs with either TensorFlow."""
        with tempfile.TemporaryDirectory() as folder:
            self.save_their_file(Path(folder, "model.zip"))
            model = read_model(Path(folder, "model.zip")).fitted_to(self.scaling)
        if self.scaling.ob_scaling() is not None:
            model = model.with_statistics(self.scaling.statistics(), "the VecNormalize")
        about: dict[str, Any] = {"env_id": env_id_of(self.scaling), "env_kwargs": str(env_kwargs_of(self.scaling))}
        return dataclasses.replace(model, knows_spaces=True, origin="baselines_imit", **about)

    def statistics(self) -> tuple[Any, Any]:
        scaling = self.scaling
        return scaling.ob_rms if scaling.norm_obs else None, scaling.ret_rms if scaling.norm_reward else None

    def actor(self) -> Policy:
        return self.model_file().policy()


class SbLearner(BaseLearner):
    """`model` is stable-baselines' object. An iteration is `iteration_steps` env steps."""

    Settings: ClassVar[Any] = SbSettings
    settings: SbSettings
    episodes_in_means = 100

    def __init__(self, env: Env, settings: SbSettings) -> None:
        self._callback = settings.callback  # which its `learn` calls, and not the loop
        super().__init__(dataclasses.replace(settings.with_inputs(env), callback=None), None)
        raw, given = beneath_scaling(env)
        self.episodes = _Episodes(raw)
        reward_fn = settings.reward_fn
        rewarded = self.episodes if reward_fn is None else RewardVecEnvWrapper(self.episodes, reward_fn)
        self.scaling = copy.copy(given or VecNormalize(raw, ob=False, ret=False))  # with the same statistics objects
        self.scaling.venv = rewarded
        cls, start = sb_bridge.model_class(settings.alg), settings.start_model
        self.model = sb_bridge.make_model(
            cls, settings.policy, self.scaling, seed=settings.seed, **(settings.model_kwargs or {})
        )
        if start is not None:
            self.model.load_parameters(str(start.path))
            self.scaling.set_statistics(start.statistics)
        self.agent = SbAgent(self.model, self.scaling)

    def run(self) -> None:
        loop = Loop(self)
        every_iteration = EveryNTimesteps(
            self.settings.iteration_steps, ConvertCallback(lambda *_: loop.end_iteration({}))
        )
        users = [] if self._callback is None else [as_callback(self._callback)]
        with loop.running():
            if self.settings.total_timesteps:
                self.model.learn(self.settings.total_timesteps, callback=[every_iteration, *users])
            if self.counted_steps < self.model.num_timesteps:
                loop.end_iteration({})

    def run_iteration(self) -> Metrics:
        raise UserError("stable-baselines' learners cannot be run one iteration at a time. Leave make_eval_env out.")

    def count(self) -> int:
        episodes = self.episodes.pop()
        self.counted_steps = self.model.num_timesteps
        self.num_episodes += len(episodes)
        self.recent_episodes.extend(episodes)
        self.history.append((self.counted_steps, self.episode_means()[0]))
        return len(episodes)

    def save(self, path: PathLike) -> None:
        self.agent.model_file().write(path)

    def other_files(self) -> dict[str, Callable[[PathLike], Any]]:
        return {"sb-model": self.agent.save_their_file}

    def acting_policy(self) -> Policy:
        return self.agent.actor()

    @property
    def initial_state(self) -> Any:
        return getattr(self.model, "initial_state", None)

    def step(self, obs: Any, S: Any = None, M: Any = None) -> tuple[Any, Any, Any, Any]:
        """As baselines' models: (actions, values, state, neglogp), for a batch as the given env emits it.

        The off-policy learners give only actions.
        """
        if hasattr(self.model, "n_steps"):
            return self.model.step(obs, S, M)
        return self.model.predict(obs, deterministic=False)[0], None, None, None

    def predict(
        self, obs: Any, state: Any = None, deterministic: bool = True, mask: Any = None
    ) -> tuple[np.ndarray, Any]:
        """For raw observations."""
        return self.model.predict(self.scaling.normalize_obs(np.asarray(obs)), state, mask, deterministic)


class _Episodes(VecEnvWrapper):
    """Keeps the environment returns and the lengths that a Monitor beneath reports."""

    def __init__(self, venv: Any) -> None:
        super().__init__(venv)
        self._ended: list[Episode] = []

    def reset(self) -> Any:
        return self.venv.reset()

    def step_wait(self) -> Any:
        step = self.venv.step_wait()
        self._ended += [Episode(info["episode"]["r"], info["episode"]["l"]) for info in step[3] if "episode" in info]
        return step

    def pop(self) -> list[Episode]:
        ended, self._ended = self._ended, []
        return ended


def stable_baselines(situation: Situation) -> dict[str, Any]:
    """The class's own defaults. A replay buffer would hold stale normalised values, so those learners get raw ones."""
    off_policy = situation.alg in ("sb.sac", "sb.td3", "sb.ddpg", "sb.dqn")
    raw = {"normalize_env_obs": False, "normalize_env_ret": False} if off_policy else {}
    policy = {"policy": "CnnPolicy"} if situation.has_images and situation.alg.startswith("sb.") else {}
    return {"total_timesteps": 1_000_000, **raw, **policy}


SbLearner.presets = {"stable-baselines": stable_baselines}


# openai/baselines' acer and acktr, which stable-baselines took over: their keywords and defaults, where those differ.

_RENAMED = {
    "nsteps": "n_steps",
    "lr": "learning_rate",
    "lrschedule": "lr_schedule",
    "c": "correction_term",
    "is_async": "async_eigen_decomp",
}
_BASELINES_DEFAULTS: dict[str, dict[str, Any]] = {
    "acer": {"buffer_size": 50_000, "replay_start": 10_000},
    "acktr": {"vf_coef": 0.5},
}


@dataclass
class BaselinesSettings(SbSettings):
    """`network` is mlp, which takes `num_layers` and `num_hidden`, or cnn. `value_network='copy'` gives two mlps."""

    @classmethod
    def from_kwargs(cls, kwargs: Mapping[str, Any], also_known: Iterable[str] = ()) -> Any:
        values = {_RENAMED.get(name, name): value for name, value in cls.canonical(kwargs).items()}
        values.pop("nprocs", None)  # baselines took it and did not use it
        updates = values.pop("log_interval", None)
        if updates is not None and "iteration_steps" not in values:  # as for one env
            values["iteration_steps"] = updates * values.get("n_steps", 20)
        sizes = {name: values.pop(name) for name in ("num_layers", "num_hidden") if name in values}
        network = make_network(values.pop("network", None) or "mlp", **sizes)
        is_copied = values.pop("value_network", None) == "copy"
        defaults = dict(_BASELINES_DEFAULTS[cls.alg])
        if network.name == "cnn" and not network.kwargs:
            values["policy"] = "CnnPolicy"
        elif not isinstance(network.function, Mlp) or set(network.kwargs) - {"num_layers", "num_hidden"}:
            raise UserError(f"{cls.alg} takes cnn, or mlp with its sizes, not {network}. For more, use sb.{cls.alg}.")
        elif values.get("policy") != "CnnPolicy":
            layers = list(network.function.sizes)
            defaults["policy_kwargs"] = {"net_arch": [{"pi": layers, "vf": layers}] if is_copied else layers}
        values["model_kwargs"] = {**defaults, **(values.get("model_kwargs") or {})}
        return super().from_kwargs(values, [*_RENAMED, *also_known])


def acktr_mujoco() -> dict[str, Any]:
    return {"nsteps": 2500, "value_network": "copy"}


def acer_atari() -> dict[str, Any]:
    return {"lrschedule": "constant"}


def baselines(situation: Situation) -> dict[str, Any]:
    by_type = {"mujoco": acktr_mujoco} if situation.alg == "acktr" else {"atari": acer_atari}
    network = "cnn" if situation.has_images else "mlp"
    return {"total_timesteps": 1_000_000, "network": network, **situation.by_env_type(**by_type)}


@functools.lru_cache(maxsize=None)
def learner_class(alg: str) -> type[SbLearner]:
    """For a name such as 'sb.sac'."""
    if alg in _BASELINES_DEFAULTS:
        settings = type("Settings", (BaselinesSettings,), {"alg": alg})
        return type("SbLearner", (SbLearner,), {"Settings": settings, "presets": {"baselines": baselines}})
    return type("SbLearner", (SbLearner,), {"Settings": type("Settings", (SbSettings,), {"alg": alg})})
