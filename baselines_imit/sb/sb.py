"""Runs stable-baselines' own `learn` on this project's envs, and logs and saves as the other learners do."""

from __future__ import annotations

import collections
import copy
import dataclasses
import functools
import io
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from baselines_imit import logger
from baselines_imit.adversarial.reward_file import RewardVecEnvWrapper
from baselines_imit.callbacks import ConvertCallback, EveryNTimesteps, as_callback
from baselines_imit.common.vec_env import VecEnvWrapper, VecNormalize
from baselines_imit.engine import sb_bridge
from baselines_imit.engine.saving import Saver
from baselines_imit.envs.raw import beneath_scaling
from baselines_imit.formats.files import read_model
from baselines_imit.formats.model_file import ModelFile
from baselines_imit.runtime.env_api import env_id_of, env_kwargs_of
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.policy import Policy
from baselines_imit.sb.settings import SbSettings
from baselines_imit.storage.files import PathLike, atomic_write, user_path


class SbLearner:
    """`model` is stable-baselines' object. An iteration is `iteration_steps` env steps."""

    pretrained_score = None

    def __init__(self, env: Env, settings: SbSettings) -> None:
        self.settings, self.agent = settings.with_inputs(env), self
        raw, given = beneath_scaling(env)
        self.episodes = _Episodes(raw)
        reward_fn = settings.reward_fn
        paid = self.episodes if reward_fn is None else RewardVecEnvWrapper(self.episodes, reward_fn)
        self.scaling = copy.copy(given or VecNormalize(raw, ob=False, ret=False))  # with the same statistics objects
        self.scaling.venv = paid
        cls, start = sb_bridge.model_class(settings.alg), settings.start_model
        self.model = sb_bridge.make_model(
            cls, settings.policy, self.scaling, seed=settings.seed, **(settings.model_kwargs or {})
        )
        if start is not None:
            self.model.load_parameters(str(start.path))
            self.scaling.set_statistics(start.statistics)
        self.iteration = 0
        self.history: list[tuple[int, float]] = []

    def run(self) -> SbLearner:
        saver, started = Saver(self, saves_state=False), time.monotonic()  # type: ignore[arg-type]

        def end_iteration(*_: Any) -> None:
            self.iteration += 1
            mean_return, mean_length = np.mean(self.episodes.recent or [(np.nan, np.nan)], axis=0).tolist()
            self.history.append((self.model.num_timesteps, mean_return))
            counts = {"EpisodesSoFar": self.episodes.count, "TimestepsSoFar": self.model.num_timesteps}
            logger.logkvs(
                {
                    "EpRewMean": mean_return,
                    "EpLenMean": mean_length,
                    "TimeElapsed": time.monotonic() - started,
                    **counts,
                }
            )
            logger.dumpkvs()
            saver.after_iteration()

        if self.settings.total_timesteps:
            given = [] if self.settings.callback is None else [as_callback(self.settings.callback)]
            own = EveryNTimesteps(self.settings.iteration_steps, ConvertCallback(end_iteration))
            self.model.learn(self.settings.total_timesteps, callback=[own, *given])
            if own.last_time_trigger < self.model.num_timesteps:
                end_iteration()
        saver.at_end()
        return self

    def save_their_file(self, path: PathLike) -> None:
        contents = io.BytesIO()
        self.model.save(contents)
        with atomic_write(user_path(path)) as file:
            file.write(contents.getvalue())

    def model_file(self) -> ModelFile:
        """The policy with its input scaling, which both stacks can run."""
        with tempfile.TemporaryDirectory() as folder:
            self.save_their_file(Path(folder, "model.zip"))
            model = read_model(Path(folder, "model.zip")).fitted_to(self.scaling)
        if self.scaling.ob_scaling() is not None:
            model = model.with_statistics(self.scaling.statistics(), "the VecNormalize")
        about: dict[str, Any] = {"env_id": env_id_of(self.scaling), "env_kwargs": str(env_kwargs_of(self.scaling))}
        return dataclasses.replace(model, knows_spaces=True, origin="baselines_imit", **about)

    def save(self, path: PathLike) -> None:
        self.model_file().write(path)

    def other_files(self) -> dict[str, Any]:
        return {"sb-model": self.save_their_file}

    def statistics(self) -> tuple[Any, Any]:
        return self.scaling.ob_rms, self.scaling.ret_rms

    def actor(self) -> Policy:
        return self.model_file().policy()

    acting_policy = actor

    def predict(
        self, obs: Any, state: Any = None, deterministic: bool = True, mask: Any = None
    ) -> tuple[np.ndarray, Any]:
        """For raw observations."""
        return self.model.predict(self.scaling.normalize_obs(np.asarray(obs)), state, mask, deterministic)

    def loss_curves(self) -> dict[str, Any]:
        return {}


class _Episodes(VecEnvWrapper):
    """Keeps the true returns and the lengths that a Monitor beneath reports."""

    def __init__(self, venv: Any) -> None:
        super().__init__(venv)
        self.count = 0
        self.recent: collections.deque[tuple[float, int]] = collections.deque(maxlen=100)

    def reset(self) -> Any:
        return self.venv.reset()

    def step_wait(self) -> Any:
        step = self.venv.step_wait()
        ended = [(info["episode"]["r"], info["episode"]["l"]) for info in step[3] if "episode" in info]
        self.count += len(ended)
        self.recent.extend(ended)
        return step


@functools.lru_cache(maxsize=None)
def as_module(alg: str, submodule: str | None) -> SimpleNamespace:
    """What the registry expects of a learner's modules."""
    sb_bridge.model_class(alg)
    settings_class: Any = type("Settings", (SbSettings,), {"alg": alg})
    off_policy = alg in ("sb.sac", "sb.td3", "sb.ddpg", "sb.dqn")  # whose replay buffers would hold stale scalings

    def learn(*, env: Env, **kwargs: Any) -> SbLearner:
        return SbLearner(env, settings_class.from_kwargs(kwargs)).run()

    def defaults(_: Any) -> dict[str, Any]:
        unscaled = dict.fromkeys(["normalize_env_obs", "normalize_env_ret"] if off_policy else [], False)
        return {"total_timesteps": 1_000_000, **unscaled}

    return SimpleNamespace(Settings=settings_class, learn=learn, PRESETS={"stable-baselines": defaults}, __all__=[])
