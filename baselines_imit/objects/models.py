"""PPO2, TRPO and COPOS as objects, with the arguments, defaults and methods of stable-baselines 2."""

from __future__ import annotations

import contextlib
import dataclasses
import itertools
import sys
from typing import Any, ClassVar, Iterator, Mapping, TypeVar

import numpy as np

from baselines_imit import logger
from baselines_imit.algorithms.copos import CoposLearner, CoposSettings
from baselines_imit.algorithms.ppo import PpoLearner, PpoSettings
from baselines_imit.algorithms.trpo import TrpoSettings, TrustRegionLearner
from baselines_imit.callbacks import as_callback
from baselines_imit.common.models import mlp
from baselines_imit.common.vec_env import DummyVecEnv, VecEnv, VecNormalize
from baselines_imit.engine.settings import LIMITS
from baselines_imit.envs.stand_in import StandIn
from baselines_imit.envs.training_envs import make_vec_env
from baselines_imit.formats.files import announce, read_model
from baselines_imit.runtime import expressions, mpi, spaces
from baselines_imit.runtime.errors import UserError, did_you_mean
from baselines_imit.storage.files import PathLike, user_path

M = TypeVar("M", bound="Model")

POLICIES = {
    "MlpPolicy": {"network": "mlp", "value_network": "copy"},
    "CnnPolicy": {"network": "cnn", "value_network": "shared"},
    "MlpLstmPolicy": {"network": "lstm(nlstm=256)", "value_network": "shared"},
    "MlpLnLstmPolicy": {"network": "lstm(nlstm=256, layer_norm=True)", "value_network": "shared"},
    "CnnLstmPolicy": {"network": "cnn_lstm(nlstm=256)", "value_network": "shared"},
    "CnnLnLstmPolicy": {"network": "cnn_lnlstm(nlstm=256)", "value_network": "shared"},
}
_IGNORED = ("n_cpu_tf_sess", "full_tensorboard_log", "_init_setup_model")
_NOT_SAVED = (*LIMITS, "init_path", "load_path", "transfer_weights", "checkpoint_dir", "save_path")


def policy_settings(policy: str, policy_kwargs: Mapping[str, Any]) -> dict[str, Any]:
    """A policy's name and keywords as the learners' settings. `net_arch` is [shared widths..., dict(pi=[], vf=[])]."""
    if not isinstance(policy, str) or policy not in POLICIES:
        raise UserError(
            f"Unknown policy {policy!r}.{did_you_mean(str(policy), POLICIES)} Give one of: {', '.join(POLICIES)}."
        )
    names = {"act_fun": "activation", "activation_fn": "activation", "n_lstm": "nlstm", "layers": "num_hidden"}
    settings: dict[str, Any] = {**POLICIES[policy], **{names.get(key, key): it for key, it in policy_kwargs.items()}}
    if "log_std_init" in settings:
        settings["init_std"] = float(np.exp(settings.pop("log_std_init")))
    arch = settings.pop("net_arch", None)
    if arch is not None:
        arch = [arch] if isinstance(arch, dict) else list(arch)
        own = arch.pop() if arch and isinstance(arch[-1], dict) else {}
        if policy != "MlpPolicy" or set(own) - {"pi", "vf"}:
            raise UserError("net_arch is for MlpPolicy, and is written as [128, dict(pi=[64], vf=[32])].")
        settings.update(num_hidden=[*arch, *own.get("pi", [])], shared_layers=len(arch))
        settings["value_network"] = mlp(
            num_hidden=list(own.get("vf", [])), activation=settings.get("activation", "tanh")
        )
    return settings


class Model:
    """Holds a learner, to which it passes on `step`, `value`, `predict`, `num_timesteps`, `n_batch` and the rest.

    `env` is an env, a VecEnv or an id. The other keywords are the learner's settings, which can be read and set as
    attributes. `predict` takes raw observations, even if the env has a VecNormalize.
    """

    learner_class: ClassVar[Any]
    settings_class: ClassVar[Any]
    defaults: ClassVar[dict[str, Any]] = {}

    def __init__(
        self,
        policy: str,
        env: Any,
        policy_kwargs: Mapping[str, Any] | None = None,
        tensorboard_log: PathLike | None = None,
        seed: int | None = None,
        verbose: int = 0,
        **settings: Any,
    ) -> None:
        self.tensorboard_log, self.verbose = tensorboard_log, verbose
        given = {name: value for name, value in settings.items() if name not in _IGNORED}
        layers = (self.defaults, policy_settings(policy, policy_kwargs or {}), given, {"seed": seed})
        self._build(env, self.settings_class.from_kwargs(self.settings_class.layered(*layers)))
        self._unknown: list[str] = []  # settings that a file could not hold

    def _build(self, env: Any, settings: Any) -> None:
        if isinstance(env, str):
            env = make_vec_env(env, n_envs=1)
        if env is None:
            raise UserError("A new model needs an env, or the id of one.")
        self.learner = learner = self.learner_class(env, settings)
        learner.face, learner.collector.clips = self, spaces.is_box(learner.agent.venv.action_space)
        self._has_env = not isinstance(getattr(env, "envs", [None])[0], StandIn)
        learner.agent.normalizer.adopted &= self._has_env  # with no env, `step` takes raw observations
        if settings.seed is not None and self._has_env:
            learner.agent.venv.seed(settings.seed + 10000 * mpi.world().rank)

    def __getattr__(self, name: str) -> Any:
        if name == "learner":
            raise AttributeError(name)
        setting = self.settings_class.spellings().get(name)
        is_learners = setting is None or hasattr(self.learner, name)
        return getattr(self.learner, name) if is_learners else getattr(self.learner.settings, setting)

    def __setattr__(self, name: str, value: Any) -> None:
        """Setting a setting rebuilds the graph at the next `learn`, since some are part of it."""
        setting = self.settings_class.spellings().get(name)
        if name == "num_timesteps":
            self.learner.counted_steps = value
        elif setting is None:
            super().__setattr__(name, value)
        else:
            checked = dataclasses.replace(self.learner.settings, **{setting: value})
            setattr(self.learner.settings, setting, getattr(checked, setting))
            self._unknown, self._stale = [it for it in self._unknown if it != setting], True

    @property
    def env(self) -> VecEnv | None:
        return self.get_env()

    def get_env(self) -> VecEnv | None:
        return self.learner.get_env() if self._has_env else None

    def set_env(self, env: Any) -> None:
        """Keeps the weights, the statistics, the optimiser and the counters. The number of envs may change."""
        old = self.learner
        self._build(
            env,
            dataclasses.replace(old.settings, init_path=old.agent.model_file(), load_path=None, transfer_weights=False),
        )
        fresh = self.learner.state()
        shared = old.state()["shared"]
        shared["optimizers"] = {**fresh["shared"]["optimizers"], **shared["optimizers"]}
        self.learner.restore({"shared": shared, "own": fresh["own"]})
        self.learner.collector.rng, self.learner.shuffles, self._stale = old.collector.rng, old.shuffles, False

    def learn(
        self: M,
        total_timesteps: float,
        callback: Any = None,
        log_interval: int = 1,
        tb_log_name: str | None = None,
        reset_num_timesteps: bool = True,
    ) -> M:
        """Trains for `total_timesteps` more steps. A function given as `callback` is called at every step."""
        if not self._has_env:
            raise UserError("This model has no env to learn in. Call set_env, or give one to load.")
        if self._unknown:
            raise UserError(f"The file could not hold the function {self._unknown[0]}. Give it to load again.")
        if vars(self).get("_stale"):
            self.set_env(self.get_env())
        learner = self.learner
        if reset_num_timesteps:
            learner.reset_counters()
            learner.collector.restart()
        limits = {**dict.fromkeys(LIMITS, 0), **self._limit(int(total_timesteps))}
        callback = None if callback is None else as_callback(callback)
        learner.settings = dataclasses.replace(learner.settings, callback=callback, log_interval=log_interval, **limits)
        with self._own_logger(tb_log_name or type(self).__name__, new_run=reset_num_timesteps):
            learner.run()
        return self

    def _limit(self, steps: int) -> dict[str, int]:
        return {"total_timesteps": self.learner.num_timesteps + steps}

    @contextlib.contextmanager
    def _own_logger(self, name: str, new_run: bool) -> Iterator[None]:
        """Writes to the logger that the caller configured, if any, and to this model's own outputs."""
        outer, is_root = logger.Logger.CURRENT, mpi.world().rank == 0
        own: list[logger.KVWriter] = []
        if outer is None and self.verbose and is_root:
            own.append(logger.HumanOutputFormat(sys.stdout))
        if self.tensorboard_log is not None and is_root:
            folders = (user_path(self.tensorboard_log) / f"{name}_{number}" for number in itertools.count(1))
            taken = sum(1 for _ in itertools.takewhile(lambda folder: folder.exists(), folders))
            folder = user_path(self.tensorboard_log) / f"{name}_{max(1, taken + new_run)}"
            own.append(logger.TensorBoardOutputFormat(folder, step_of=lambda: self.learner.num_timesteps))
        logger.Logger.CURRENT = logger.Logger(
            outer.dir if outer else None, [*(outer.output_formats if outer else []), *own]
        )
        try:
            yield
        finally:
            logger.Logger.CURRENT = outer
            for output in own:
                output.close()

    def save(self, save_path: PathLike) -> None:
        """Writes a model file with the settings in it. A name without an extension gets .zip."""
        path, settings = user_path(save_path), self.learner.settings
        saved = {name: value for name, value in settings.as_dict().items() if name not in _NOT_SAVED}
        functions = [name for name in saved if callable(getattr(settings, name)) and str(saved[name]).startswith("<")]
        training = {
            "class": type(self).__name__,
            "settings": {name: value for name, value in saved.items() if name not in functions},
            "functions": [*self._unknown, *functions],
            "counters": [self.learner.iteration, self.learner.num_timesteps],
        }
        model = dataclasses.replace(self.learner.agent.model_file(), training=training)
        model.write(path if path.suffix else path.with_name(f"{path.name}.zip"))

    @classmethod
    def load(cls: type[M], load_path: PathLike, env: Any = None, **kwargs: Any) -> M:
        """From any model file or run folder. `kwargs` replace the saved settings, and what a file lacks is default."""
        file = mpi.world().from_root(lambda: announce(read_model(load_path)))
        training = file.training if file.training.get("class") == cls.__name__ else {}
        known, given = cls.settings_class.spellings(), cls.settings_class.canonical(kwargs)
        architecture = {name: value for name, value in file.architecture().items() if name in known}
        settings = {**training.get("settings", {}), **architecture, **given, "init_path": file}
        if env is None:
            count = settings.get("nminibatches", 4) if "lstm" in str(settings.get("network")) else 1
            stand_in = StandIn(
                file.observation_space, file.action_space, file.env_id, expressions.parse(file.env_kwargs)
            )
            env = DummyVecEnv([lambda: stand_in] * count)
            env = VecNormalize(env, ob=False) if file.statistics["ret_rms"] else env  # to keep those statistics
        model = cls("MlpPolicy", env, **settings)
        model.learner.iteration, model.learner.counted_steps = training.get("counters", (0, 0))
        model._unknown = [name for name in training.get("functions", []) if name not in given]
        return model


class PPO2(Model):
    learner_class, settings_class = PpoLearner, PpoSettings
    defaults: ClassVar[dict[str, Any]] = {"nsteps": 128, "ent_coef": 0.01, "lr": 2.5e-4}

    def _limit(self, steps: int) -> dict[str, int]:
        return {"max_iters": self.learner.iteration + steps // self.learner.n_batch}


class TRPO(Model):
    learner_class, settings_class = TrustRegionLearner, TrpoSettings
    defaults: ClassVar[dict[str, Any]] = {"max_kl": 0.01, "lam": 0.98, "vf_batch_size": 128}


class COPOS(Model):
    learner_class, settings_class = CoposLearner, CoposSettings
