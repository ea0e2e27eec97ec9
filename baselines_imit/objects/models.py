"""PPO2, TRPO and COPOS as objects, with the arguments, defaults and methods of stable-baselines 2."""

from __future__ import annotations

import dataclasses
import difflib
from typing import Any, ClassVar, Mapping, TypeVar

from baselines_imit.algorithms.copos import CoposLearner, CoposSettings
from baselines_imit.algorithms.ppo import PpoLearner, PpoSettings
from baselines_imit.algorithms.trpo import TrpoSettings, TrustRegionLearner
from baselines_imit.callbacks import as_callback
from baselines_imit.common.misc_util import set_global_seeds
from baselines_imit.common.vec_env import VecEnv
from baselines_imit.common.vec_env.vec_normalize import unwrap_vec_normalize
from baselines_imit.engine.randomness import Streams
from baselines_imit.engine.settings import LIMITS
from baselines_imit.envs import sharing
from baselines_imit.envs.stand_in import StandIn
from baselines_imit.envs.training_envs import make_vec_env
from baselines_imit.objects import changes, files, pretraining
from baselines_imit.objects.logs import own_logger
from baselines_imit.objects.members import Members
from baselines_imit.objects.policies import POLICIES, policy_name, policy_settings
from baselines_imit.runtime import mpi, notices, spaces
from baselines_imit.runtime.errors import UserError
from baselines_imit.storage.files import PathLike

__all__ = ["COPOS", "POLICIES", "PPO2", "TRPO", "Model", "policy_settings"]

M = TypeVar("M", bound="Model")

_IGNORED = ("n_cpu_tf_sess", "full_tensorboard_log", "_init_setup_model")
_DERIVED = ("n_batch", "n_envs", "observation_space", "action_space")  # scripts set them by hand after a change


class Model(Members):
    """Holds a learner, to which it passes on `predict`, `num_timesteps`, `n_batch` and the rest.

    `env` is an env, a VecEnv or an id. The other keywords are the learner's settings, which can be read and set as
    attributes, between calls of `learn` or from a callback.
    """

    learner_class: ClassVar[Any]
    settings_class: ClassVar[Any]
    defaults: ClassVar[dict[str, Any]] = {}

    def __init__(
        self,
        policy: Any,
        env: Any,
        policy_kwargs: Mapping[str, Any] | None = None,
        tensorboard_log: PathLike | None = None,
        seed: int | None = None,
        verbose: int = 0,
        **settings: Any,
    ) -> None:
        self.policy, self.policy_kwargs = policy_name(policy), policy_kwargs or {}
        self.tensorboard_log, self.verbose = tensorboard_log, verbose
        self.lost_functions: list[str] = []  # settings that a file could not hold, and that must be given again
        self.assumed_settings: list[str] = []  # the same for another project's file, where the default is taken
        self._is_learning = False
        self._steps_ever = 0  # which no call of `learn` resets
        self._env_state: dict[Any, Any] = {}  # the env's attributes that training moves, as it left them

        given = {name: value for name, value in settings.items() if name not in _IGNORED}
        layers = (self.defaults, policy_settings(policy, self.policy_kwargs), given, {"seed": seed})
        self._build(env, self.settings_class.from_kwargs(self.settings_class.layered(*layers)))
        self._is_new = self.learner.settings.start_model is None  # whether its weights still suit any inputs
        self._seed_env(self.learner.settings.seed)

    def _build(self, env: Any, settings: Any) -> None:
        if isinstance(env, str):
            env = make_vec_env(env, n_envs=1)
        if env is None:
            raise UserError("A new model needs an env, or the id of one.")
        self.learner = learner = self.learner_class(env, settings)
        learner.face, learner.collector.clips = self, spaces.is_box(learner.agent.venv.action_space)
        self._has_env = not isinstance(getattr(env, "envs", [None])[0], StandIn)
        learner.agent.normalizer.adopted &= self._has_env  # with no env, `step` takes raw observations
        self._loss = changes.LossSettings(learner)
        self._changed: set[str] = set()  # the settings that wait for the learner to be built again

    def _seed_env(self, seed: int | None) -> None:
        if seed is not None and self._has_env:
            self.learner.agent.venv.seed(seed + 10000 * mpi.world().rank)

    def __getattr__(self, name: str) -> Any:
        if name == "learner":
            raise AttributeError(name)
        setting = self.settings_class.spellings().get(name)
        is_learners = setting is None or hasattr(self.learner, name)
        return getattr(self.learner, name) if is_learners else getattr(self.learner.settings, setting)

    def __setattr__(self, name: str, value: Any) -> None:
        spellings = self.settings_class.spellings()
        if name in spellings:
            self._change_setting(spellings[name], value)
        elif name == "num_timesteps":
            self.learner.counted_steps = value - self.learner.uncounted_steps
        elif name == "env":
            self.set_env(value)
        elif name not in _DERIVED:
            is_new = name not in vars(self) and not name.startswith("_")
            nearest = difflib.get_close_matches(name, spellings, n=1, cutoff=0.9) if is_new else []
            if nearest:
                notices.warn(f"Setting model.{name} has no effect on training. Did you mean '{nearest[0]}'?")
            super().__setattr__(name, value)

    def _change_setting(self, name: str, value: Any) -> None:
        settings = self.learner.settings
        changed = dataclasses.replace(settings, **{name: value})
        is_in_loss = name in changes.IN_THE_LOSS and not getattr(settings, "sil_update", 0)
        takes_effect_now = is_in_loss or (name in changes.READ_AT_EACH_UPDATE and self._suits_learner(changed))
        differs = getattr(changed, name) != getattr(settings, name)
        if differs and self._is_learning and not takes_effect_now and name != "seed":
            raise UserError(f"{name} cannot become {value!r} during learn. Set it between two calls of learn.")
        setattr(settings, name, getattr(changed, name))
        self.lost_functions = [lost for lost in self.lost_functions if lost != name]
        self.assumed_settings = [lost for lost in self.assumed_settings if lost != name]
        if name == "seed":
            self.set_random_seed(settings.seed)
        elif not differs:
            return
        elif name in changes.READ_AT_THE_START:
            notices.warn(f"Setting {name} has no effect on a model that is built. Give it to the constructor or learn.")
        elif is_in_loss:
            self._loss.apply(name)
        elif not takes_effect_now:
            self._changed.add(name)

    def _suits_learner(self, settings: Any) -> bool:
        """Whether the learner can continue with these settings as it is built."""
        return True

    @property
    def env(self) -> VecEnv | None:
        return self.get_env()

    def get_env(self) -> VecEnv | None:
        return self.learner.get_env() if self._has_env else None

    def set_env(self, env: Any) -> None:
        """Keeps the weights, the statistics, the optimiser and the counters. The number of envs may change."""
        if self._is_learning:
            raise UserError("set_env cannot be called during learn. Stop by returning False, set it, and learn on.")
        old, changed = self.learner, self._changed
        is_same_env = env is self.get_env()
        start = self._as_start_for(env)
        self._build(env, dataclasses.replace(old.settings, init_path=start, load_path=None, transfer_weights=False))
        new = self.learner
        new.agent.knows_its_inputs = old.agent.knows_its_inputs
        if self._is_new and not old.agent.knows_its_inputs:
            new.settings.init_path = None  # it has brought no statistics, so pre-training may still fit them

        fresh, earlier = new.state(), old.state()
        shared, own = {**earlier["shared"], "agent": fresh["shared"]["agent"]}, fresh["own"]
        shared["optimizers"] = {**fresh["shared"]["optimizers"], **shared["optimizers"]}
        if is_same_env and not any(name.startswith("sil_") for name in changed):
            own = {**earlier["own"], "validation": own["validation"]}
        new.restore({"shared": shared, "own": own})
        new.collector.rng, new.shuffles = old.collector.rng, old.shuffles
        new.predict_rng = old.predict_rng
        if is_same_env:
            new.collector.go_on_from(old.collector)
            return
        self._env_state = {}
        if not self._steps_ever:
            self._seed_env(new.settings.seed)
        elif new.settings.seed is not None and not sharing.are_shared(old.agent.venv, new.agent.venv):
            # The first seed would replay the episodes that the model has trained on.
            self._seed_env(int(new.agent.streams.shared(f"env after {self._steps_ever} steps").integers(2**30)))

    def _as_start_for(self, env: Any) -> Any:
        """The model as a file. One that has learned nothing yet leaves the env's normalisation as it is."""
        agent, wrapper = self.learner.agent, unwrap_vec_normalize(env)
        file = agent.model_file()
        if agent.knows_its_inputs or (self._is_new and agent.pi.rms is not None):
            return file
        if self._is_new and wrapper is not None and not file.scalings:
            file = dataclasses.replace(file, statistics=wrapper.statistics())
        return dataclasses.replace(file, origin="not trained here")

    def setup_model(self) -> None:
        """Starts again from new weights and a new optimiser, with today's settings."""
        learner = self.learner
        if learner.agent.knows_its_inputs or not self._is_new:
            notices.warn("setup_model discards the trained weights. A new setting or env takes effect without it.")
        self._build(learner.get_env(), dataclasses.replace(learner.settings, init_path=None, load_path=None))
        self._is_new = True
        self._seed_env(self.learner.settings.seed)

    def set_random_seed(self, seed: int | None) -> None:
        """Seeds the global generators, the env, the action noise and the shuffles. The weights stay."""
        if seed is None:
            return
        set_global_seeds(seed)
        self._seed_env(seed)
        self.action_space.seed(seed)
        learner, streams = self.learner, Streams(seed)
        learner.settings.seed, learner.agent.streams = seed, streams
        learner.collector.rng, learner.shuffles = streams.own("actions"), streams.own("value minibatches")
        learner.predict_rng = streams.own("predict")

    def learn(
        self: M,
        total_timesteps: float,
        callback: Any = None,
        log_interval: int = 1,
        tb_log_name: str | None = None,
        reset_num_timesteps: bool = True,
    ) -> M:
        """Trains for `total_timesteps` more steps, over which schedules run. A function is called at every step."""
        self._check_ready()
        if self._changed:
            self.set_env(self.get_env())
        learner = self.learner
        before = sharing.attributes_of(learner.agent.venv)
        if any(before.get(key) != value for key, value in self._env_state.items()):
            learner.collector.interrupt()  # the script has stepped or reset the env
        if reset_num_timesteps:
            self._start_again()

        limits = {**dict.fromkeys(LIMITS, 0), **self._limit(int(total_timesteps))}
        callback = None if callback is None else as_callback(callback)
        learner.settings = dataclasses.replace(learner.settings, callback=callback, log_interval=log_interval, **limits)
        learner.start_budget()
        self.asked_timesteps = int(total_timesteps)  # for callbacks
        first_step, self._is_learning = learner.num_timesteps, True
        try:
            with own_logger(self, tb_log_name or type(self).__name__, new_run=reset_num_timesteps):
                learner.run()
        except BaseException:  # such as Ctrl-C in a rollout, after which the script may learn on
            learner.collector.interrupt()
            learner.uncounted_steps = 0
            raise
        finally:
            self._is_learning = False
            self._steps_ever += max(0, learner.num_timesteps - first_step)
        after = sharing.attributes_of(learner.agent.venv)
        self._env_state = {key: it for key, it in after.items() if key in self._env_state or it != before.get(key)}
        return self

    def _check_ready(self) -> None:
        if not self._has_env:
            raise UserError("This model has no env to learn in. Call set_env, or give one to load.")
        if self.lost_functions:
            raise UserError(f"The file could not hold the function {self.lost_functions[0]}. Give it to load again.")
        for name in self.assumed_settings:
            notices.warn(
                f"The model's file holds {name} as Python code, which is never run, so it is now "
                f"{getattr(self, name)}. Give it to load, or set it."
            )

    def _start_again(self) -> None:
        learner = self.learner
        if self._steps_ever and learner.num_timesteps and not learner.num_episodes:
            notices.warn(
                "No episode ended in the last call of learn, and this one starts new episodes, so their later steps "
                "are never reached. Give reset_num_timesteps=False to continue with them."
            )
        learner.reset_counters()
        learner.collector.restart()

    def _limit(self, steps: int) -> dict[str, int]:
        return {"total_timesteps": self.learner.num_timesteps + steps}

    def pretrain(
        self: M,
        dataset: Any,
        n_epochs: int = 10,
        learning_rate: float = 1e-4,
        adam_epsilon: float = 1e-8,
        val_interval: int | None = None,
    ) -> M:
        """Behavioural cloning on an ExpertDataset, a path or trajectories, with raw observations."""
        pretraining.pretrain(self, dataset, n_epochs, learning_rate, adam_epsilon, val_interval)
        return self

    def save(self, save_path: Any, cloudpickle: bool = False) -> None:
        """Writes a model file with the settings in it, and never a pickle. A name without an extension gets .zip."""
        files.save(self, save_path)

    @classmethod
    def load(
        cls: type[M], load_path: Any, env: Any = None, custom_objects: Mapping[str, Any] | None = None, **kwargs: Any
    ) -> M:
        """From any model file or run folder. `custom_objects` and `kwargs` replace the saved settings.

        What a file lacks is default. `stats` and `activation` are those of `load_policy`.
        """
        return files.load(cls, load_path, env, custom_objects or {}, kwargs)


class PPO2(Model):
    learner_class, settings_class = PpoLearner, PpoSettings
    defaults: ClassVar[dict[str, Any]] = {"nsteps": 128, "ent_coef": 0.01, "lr": 2.5e-4}

    def _limit(self, steps: int) -> dict[str, int]:
        batch = self.learner.n_batch
        if 0 < steps < batch:
            notices.warn(
                f"learn({steps}) trains nothing, since a batch takes {batch} steps (n_steps x n_envs). "
                "Give more steps, or lower n_steps."
            )
        return {"max_iters": self.learner.iteration + steps // batch}

    def _suits_learner(self, settings: Any) -> bool:
        try:
            settings.check_minibatches(self.n_envs, recurrent=self.learner.agent.pi.S is not None)
        except UserError:
            return False
        return True


class TRPO(Model):
    learner_class, settings_class = TrustRegionLearner, TrpoSettings
    defaults: ClassVar[dict[str, Any]] = {"max_kl": 0.01, "lam": 0.98, "vf_batch_size": 128}


class COPOS(Model):
    learner_class, settings_class = CoposLearner, CoposSettings
