"""Behavioral Cloning from Observation (Torabi, Warnell and Stone 2018, arXiv:1805.01954). In each round:

1. take steps (s, a, s'): random ones in the first round, and the policy's in later ones;
2. fit the inverse dynamics model a = M(s, s') to them;
3. label the demonstrations' transitions with M, and clone those actions.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Callable, ClassVar, TypeVar

import numpy as np

from baselines_imit.algorithms import bco_files
from baselines_imit.algorithms.cloning import Cloner, CloningSettings
from baselines_imit.common.distributions import make_pdtype
from baselines_imit.common.models import Network, cnn_small, make_network, mlp
from baselines_imit.common.mpi_adam import MpiAdam
from baselines_imit.common.running_mean_std import RunningMeanStd
from baselines_imit.common.tf_util import function
from baselines_imit.demos.dataset import holdout_split
from baselines_imit.demos.transitions import PARTS, Transitions
from baselines_imit.engine.agent import Agent
from baselines_imit.engine.collector import Collector
from baselines_imit.engine.discriminator.inputs import is_convolutional
from baselines_imit.engine.learner import Learner, Metrics
from baselines_imit.engine.minibatch import MinibatchDriver
from baselines_imit.engine.parts import Attribute
from baselines_imit.engine.presets import Preset, Situation
from baselines_imit.engine.settings import setting
from baselines_imit.engine.supervised import action_error, chunks, mean_over_chunks, shared_minibatches
from baselines_imit.envs.raw import as_vec_env
from baselines_imit.runtime import mpi, spaces
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env, Space
from baselines_imit.runtime.policy import Policy, RandomPolicy, Scaling
from baselines_imit.runtime.tf import tf
from baselines_imit.runtime.variables import ScopeVariables
from baselines_imit.storage.files import PathLike, check_writable, user_path

__all__ = ["PRESETS", "BcoLearner", "BcoSettings", "InverseModel"]

S = TypeVar("S", bound="BcoSettings")


@dataclass
class BcoSettings(CloningSettings):
    """The defaults of the bco_ settings are rl-toolkit's. Steps are counted over all envs and ranks."""

    heading: ClassVar[str] = "BCO"
    imitates: ClassVar[bool] = True

    max_iters: int | None = setting(None, "Stop after this many rounds, the first included. None: 1.", at_least=0)  # type: ignore[assignment]
    bco_alpha: int | None = setting(
        None, "The rounds after the first, in place of any other limit. 0 is BCO(0).", at_least=0, main=True
    )
    bco_expl_steps: int = setting(1000, "The random steps of the first round.", at_least=2, main=True)
    bco_alpha_size: int = setting(1000, "The policy's steps in each later round.", at_least=2)
    bco_keep_steps: bool = setting(False, "Fit the inverse model to all rounds' steps, not only the last one's.")
    bco_expl_load: str | None = setting(None, "A file for the random steps: read if it exists, and else written.")
    bco_expl_refresh: bool = setting(False, "Explore again and replace that file.")

    bco_inv_network: Network = setting("mlp(activation='relu')", "The inverse model's network; cnn_small for images.")
    bco_inv_lr: float = setting(1e-3, "Adam's learning rate for it.", at_least=0)
    bco_inv_epochs: int = setting(1, "Epochs over the steps in each round.", at_least=1)
    bco_inv_batch_size: int = setting(32, "Its minibatch, over all ranks.", at_least=1)
    bco_inv_eval_holdout: float = setting(
        0.0, "The fraction of the steps that is its validation set.", at_least=0, at_most=0.9
    )
    bco_inv_load: str | None = setting(None, "A saved inverse model, or its run folder. The first round only uses it.")
    bco_oracle_actions: bool = setting(False, "Clone the demonstrations' true actions, as an upper bound.")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.bco_inv_network = make_network(self.bco_inv_network)
        if self.bco_alpha is not None:
            self.max_iters, self.total_timesteps, self.max_episodes = self.bco_alpha + 1, 0, 0
        elif self.max_iters is None:
            self.max_iters = 0 if self.total_timesteps or self.max_episodes else 1
        if self.pretrained:
            raise UserError("bco clones the demonstrations anyway. Leave pretrained out.")
        if self.bco_expl_refresh and self.bco_expl_load is None:
            raise UserError("bco_expl_refresh replaces the file of bco_expl_load. Name one.")

    @property
    def needs_actions(self) -> bool:
        return self.bco_oracle_actions

    @property
    def clones(self) -> bool:
        return True

    def without_effect(self, action_space: Space) -> dict[str, str]:
        later_rounds = ["bco_alpha_size", "bco_keep_steps"] if self.max_iters == 1 else []
        return {**super().without_effect(action_space), **dict.fromkeys(later_rounds, "there is one round")}

    def without_budget(self) -> dict[str, Any]:
        return {**super().without_budget(), "bco_alpha": None}

    def batch_size(self, num_env: int) -> int:
        return num_env * self.steps_of_each_env(self.bco_alpha_size, num_env)

    @staticmethod
    def steps_of_each_env(total: int, num_env: int) -> int:
        return max(2, total // (num_env * mpi.world().size))

    def with_inputs(self: S, env: Env) -> S:
        self.saved_exploration(env)
        self.saved_inverse_model(env)
        return super().with_inputs(env)

    def saved_exploration(self, env: Env) -> Any:
        """The steps in `bco_expl_load`, or None if they have yet to be taken."""
        if self.bco_expl_load is None:
            return None
        path = user_path(self.bco_expl_load)

        def read() -> Any:
            if not path.exists():
                return check_writable(path)
            return bco_files.read_exploration(path, None if self.bco_expl_refresh else env)  # no other file is replaced

        steps = mpi.world().from_root(read)
        return None if self.bco_expl_refresh else steps

    def saved_inverse_model(self, env: Env) -> Any:
        if self.bco_inv_load is None:
            return None
        path = user_path(self.bco_inv_load)
        return mpi.world().from_root(lambda: bco_files.read_inverse_model(path, env, self.bco_inv_network))


class InverseModel:
    """Minimises the squared error of Box actions, and the cross-entropy of others.

    Its input is [s, s' - s], standardised by the first steps that it is fitted to: an action may change s by far less
    than s varies. A convolutional network gets [s, s'] instead, stacked on channels.
    """

    def __init__(self, agent: Agent, settings: BcoSettings) -> None:
        self.settings, self.rng = settings, agent.streams.shared("inverse model")
        shape, self._ac_space = agent.venv.observation_space.shape, agent.venv.action_space
        shape = (*shape[:-1], 2 * shape[-1])
        self._rms = None if is_convolutional(settings.bco_inv_network) else RunningMeanStd(1e-12, shape)
        with agent.building("inverse_model") as scope:
            pdtype = make_pdtype(self._ac_space, rescale_actions=True)
            inputs, actions = tf.placeholder(tf.float32, [None, *shape]), pdtype.sample_placeholder([None])
            pd, _ = pdtype.pdfromlatent(settings.bco_inv_network.latent(inputs), init_scale=0.01)
            error = action_error(self._ac_space, pd.mode(), actions)
            loss = error if spaces.is_box(self._ac_space) else tf.reduce_mean(pd.neglogp(actions))
            self.variables = ScopeVariables(agent.session, scope)
            adam = MpiAdam(list(self.variables.trainable.values()))
            adam.sync()
            self.driver = MinibatchDriver("the inverse model", [inputs, actions], loss, adam, [loss])
            self._judge, self._predict = function([inputs, actions], [loss, error]), function([inputs], pd.mode())
        self.losses: list[list[float]] = []  # for each epoch: on the training and the validation set

    def _inputs(self, obs: np.ndarray, next_obs: np.ndarray, fit_scaling: bool = False) -> np.ndarray:
        if self._rms is None:
            return np.concatenate([obs, next_obs], -1)
        rows = np.concatenate([obs, next_obs.astype(np.float64) - obs], -1)
        if fit_scaling and self._rms.count < 1:
            self._rms.update(rows)
        std = np.where(self._rms.var > 1e-14, np.sqrt(self._rms.var), 1)
        return Scaling(self._rms.mean, std, 100)(rows).astype(np.float32)

    def fit(self, obs: np.ndarray, acts: np.ndarray, next_obs: np.ndarray) -> Metrics:
        """Starts from its weights. All ranks give the same steps. Returns the metrics to log."""
        settings, inputs = self.settings, self._inputs(obs, next_obs, fit_scaling=True)
        training, held_out = holdout_split(len(obs), settings.bco_inv_eval_holdout, self.rng)
        for _ in range(settings.bco_inv_epochs):
            batches = [training[it] for it in shared_minibatches(len(training), settings.bco_inv_batch_size, self.rng)]
            loss = np.mean([self.driver.step([inputs[rows], acts[rows]], settings.bco_inv_lr) for rows in batches])
            held = mean_over_chunks(self._judge, [inputs[held_out], acts[held_out]]) if len(held_out) else [np.nan]
            self.losses.append([float(loss), float(held[0])])
        return {"inv_loss": float(loss), **(self._named("inv_holdout", held[1]) if len(held_out) else {})}

    def score(self, name: str, obs: np.ndarray, acts: np.ndarray, next_obs: np.ndarray) -> Metrics:
        return self._named(name, mean_over_chunks(self._judge, [self._inputs(obs, next_obs), acts])[1])

    def _named(self, name: str, error: float) -> Metrics:
        if spaces.is_box(self._ac_space):
            return {f"{name}_error": float(error)}
        return {f"{name}_accuracy": 1 - float(error)}

    def predict(self, obs: np.ndarray, next_obs: np.ndarray) -> np.ndarray:
        inputs, space = self._inputs(obs, next_obs), self._ac_space
        actions = np.concatenate([self._predict(inputs[rows]) for rows in chunks(len(inputs))])
        return np.clip(actions, space.low, space.high) if spaces.is_box(space) else actions

    def state(self) -> dict[str, Any]:
        return {
            "variables": self.variables.read(),
            "statistics": self._rms and self._rms.state(),
            "adam": self.driver.adam.state(),
            "rng": self.rng.bit_generator.state,
            "losses": np.array(self.losses),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.variables.write(state["variables"])
        if self._rms is not None:
            self._rms.restore(state["statistics"])
        self.driver.adam.restore(state["adam"])
        self.rng.bit_generator.state, self.losses = state["rng"], state["losses"].tolist()


class BcoLearner(Learner):
    """An iteration is a round. All ranks hold all steps."""

    Settings: ClassVar[Any] = BcoSettings
    settings: BcoSettings

    def __init__(self, env: Env, settings: BcoSettings) -> None:
        env = as_vec_env(env)
        settings = settings.with_inputs(env)
        agent = Agent(env, settings)
        super().__init__(agent, settings, None)
        self.collector = Collector(agent.venv, 1, agent.streams.own("actions"), render=settings.render)
        self.collector.clips = spaces.is_box(agent.venv.action_space)
        self.expert = settings.expert_pairs(agent.venv.observation_space, agent.venv.action_space, with_next=True)
        self.cloner = Cloner(agent, settings, self.expert.obs)
        self.inverse_model = InverseModel(agent, settings)
        self.steps: dict[str, np.ndarray] = {}  # what the inverse model is fitted to
        self.shared_parts.add(cloner=self.cloner, inverse_model=self.inverse_model)
        self.own_parts.add(collector=self.collector)
        if settings.bco_keep_steps:
            self.shared_parts.add(steps=Attribute(self, "steps"))
        saved = settings.saved_inverse_model(agent.venv)
        if saved is not None:
            self.inverse_model.restore({**self.inverse_model.state(), **saved})

    def begin(self) -> None:
        self.cloner.scale_inputs()

    def run_iteration(self) -> Metrics:
        settings, expert, row = self.settings, self.expert, {}
        if self.iteration > 0 or settings.bco_inv_load is None:
            new = self._explore() if self.iteration == 0 else self._take_steps(settings.bco_alpha_size)
            kept = [self.steps] if settings.bco_keep_steps and self.steps else []
            self.steps = _joined([*kept, vars(new)])
            row = self.inverse_model.fit(self.steps["obs"], self.steps["acts"], self.steps["next_obs"])
        if settings.demonstrations.has_actions:
            row.update(self.inverse_model.score("inv_expert", expert.obs, expert.acts, expert.next_obs))
        labels = expert.acts if settings.bco_oracle_actions else self.inverse_model.predict(expert.obs, expert.next_obs)
        return {**row, **self.cloner.fit(labels)}

    def _explore(self) -> Transitions:
        settings, venv = self.settings, self.agent.venv
        steps = settings.saved_exploration(venv)
        if steps is None:
            steps = self._take_steps(settings.bco_expl_steps, RandomPolicy(venv.observation_space, venv.action_space))
            if settings.bco_expl_load is not None and mpi.world().rank == 0:
                bco_files.write_exploration(user_path(settings.bco_expl_load), venv, steps)
            self.collector.restart()  # the next round's episodes are the policy's alone
        return steps

    def _take_steps(self, total: int, policy: Policy | None = None) -> Transitions:
        """Of all ranks, with the actions as the env applies them.

        A step that ends an episode is left out, since not every VecEnv tells its true next observation.
        """
        space = self.agent.venv.action_space
        self.collector.steps = self.settings.steps_of_each_env(total, self.agent.venv.num_envs)
        pairs = self.gather(self.collector, policy).pairs()
        pairs = pairs._replace(acts=np.clip(pairs.acts, space.low, space.high) if spaces.is_box(space) else pairs.acts)
        steps = Transitions.of(_joined(mpi.world().allgather(pairs.take(~pairs.dones)._asdict())))
        if len(steps) == 0:
            raise UserError("Every step ended its episode, so there are no dynamics to learn. Use --alg=bc.")
        return steps

    def other_files(self) -> dict[str, Callable[[PathLike], Any]]:
        return {"inverse-model": self.save_inverse_model}

    def save_inverse_model(self, path: PathLike) -> None:
        network = self.settings.bco_inv_network
        bco_files.write_inverse_model(user_path(path), self.agent.venv, network, self.inverse_model.state())

    def loss_curves(self) -> dict[str, Any]:
        return {"inverse_model_loss": ("epoch, over all rounds", "the inverse model's loss", self.inverse_model.losses)}


def _joined(parts: list[dict[str, Any]]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([part[name] for part in parts]) for name in PARTS}


# Presets. The first is the default.


def tuned(situation: Situation) -> dict[str, Any]:
    """This project's: BCO(9), with an inverse model that is trained for longer and forgets no steps."""
    images = {"network": cnn_small(), "bco_inv_network": cnn_small()} if situation.has_images else {}
    return {
        "network": mlp(num_hidden=64, num_layers=2),
        "max_iters": 10,
        "bco_expl_steps": 10_000,
        "bco_alpha_size": 2_000,
        "bco_keep_steps": True,
        "bco_inv_epochs": 20,
        "bco_inv_batch_size": 128,
        "bco_inv_eval_holdout": 0.1,
        "bc_num_epochs": 50,
        **images,
    }


def rl_toolkit(situation: Situation) -> dict[str, Any]:
    """rl-toolkit's: BCO(0), with one epoch for each network."""
    cloning = {"bc_loss": "squared_error", "bc_lr": 1e-3, "bc_num_epochs": 1, "bc_holdout": 0.0, "bc_state_norm": False}
    images = {"network": cnn_small(), "bco_inv_network": cnn_small()} if situation.has_images else {}
    return {**cloning, **images}


PRESETS: dict[str, Preset] = {"tuned": tuned, "rl-toolkit": rl_toolkit}
BcoLearner.presets = PRESETS
