"""Dataset Aggregation (Ross, Gordon and Bagnell 2011, arXiv:1011.0686): cloning on the states that the learner visits.

for each round i = 0, 1, ...:
    take a batch, in which each step's action is the expert's with probability beta_i, and otherwise the learner's
    label every observation with the expert's most likely action, and add these pairs to the data
    clone all the data so far, starting from the current weights
"""

from __future__ import annotations

import dataclasses
import os
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np

from baselines_imit.algorithms.cloning import Cloner, CloningSettings
from baselines_imit.common.models import cnn_small, mlp
from baselines_imit.demos.files import DATA
from baselines_imit.engine.agent import Agent
from baselines_imit.engine.collector import Collector, flatten
from baselines_imit.engine.learner import Learner, Metrics
from baselines_imit.engine.parts import Attribute
from baselines_imit.engine.presets import Preset, Situation
from baselines_imit.engine.settings import setting, with_default
from baselines_imit.envs.raw import as_vec_env
from baselines_imit.formats.files import announce, read_model
from baselines_imit.formats.loading import load_policy
from baselines_imit.formats.model_file import ModelFile
from baselines_imit.runtime import mpi, spaces
from baselines_imit.runtime.env_api import env_id_of
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env, Space
from baselines_imit.runtime.policy import Policy

__all__ = ["PRESETS", "Dagger", "DaggerSettings"]

S = TypeVar("S", bound="DaggerSettings")


@dataclass
class DaggerSettings(CloningSettings):
    heading: ClassVar[str] = "DAgger"
    imitates: ClassVar[bool] = True

    expert_policy: Any = setting(
        None,
        "The expert: a model of any format that is read, or a run folder. From Python, also a model with `predict`, "
        "or a function from a batch of raw observations to actions. None: the task's shipped expert.",
        main=True,
    )
    expert_stats: str | None = setting(None, "The expert's observation statistics, if its file does not hold them.")
    expert_activation: str | None = setting(None, "The expert's activation, if its file does not record it.")
    timesteps_per_batch: int = setting(2000, "Env steps of each rank in a round.", at_least=1, main=True)
    beta_rounds: int = setting(
        1, "The expert's share of the actions falls in a line from 1 to 0 over this many rounds.", at_least=0, main=True
    )
    beta_decay: float | None = setting(None, "Or its share in round i is this to the power i.", at_least=0, at_most=1)
    sample_actions: bool = setting(True, "The learner samples its actions in a round, and does not take the likeliest.")

    expert_trajs_path: Any = setting(
        None, "Demonstrations for the data to start with. None: no such data.", aliases=["expert_path"]
    )
    bc_num_epochs: int | None = setting(4, "Epochs over all the data in each round.", at_least=1, main=True)
    bc_holdout: float = with_default(CloningSettings, "bc_holdout", 0.0)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pretrained:
            raise UserError("dagger's first round is its own pre-training. Leave pretrained out.")

    @property
    def uses_demonstrations(self) -> bool:
        return self.expert_trajs_path not in (None, "", "None")

    @property
    def clones(self) -> bool:
        return True

    def batch_size(self, num_env: int) -> int:
        return num_env * max(1, self.timesteps_per_batch // num_env)

    def beta(self, round_number: int) -> float:
        """The probability that an action is the expert's."""
        if self.beta_decay is not None:
            return self.beta_decay**round_number
        return max(0.0, 1 - round_number / self.beta_rounds) if self.beta_rounds else 0.0

    def without_effect(self, action_space: Space) -> dict[str, str]:
        reasons = super().without_effect(action_space)
        if self.beta_decay is not None:
            reasons["beta_rounds"] = "beta_decay gives the expert's share"
        if not self.uses_demonstrations:
            names = ["num_expert_trajs", "traj_frac", "data_subsample_freq"]
            reasons.update(dict.fromkeys(names, "no demonstrations are used; give expert_trajs_path"))
        return reasons

    def with_inputs(self: S, env: Env) -> S:
        settings = super().with_inputs(env)
        source = _shipped_expert(env) if self.expert_policy in (None, "", "None") else self.expert_policy
        if isinstance(source, (str, os.PathLike)):
            model = mpi.world().from_root(lambda: read_model(source, self.expert_stats, self.expert_activation))
            return dataclasses.replace(settings, expert_policy=announce(model).fitted_to(env))
        if not (isinstance(source, ModelFile) or hasattr(source, "predict") or callable(source)):
            raise UserError(f"expert_policy must be a path, a model or a function, not {source!r}.")
        return settings


def _shipped_expert(env: Env) -> os.PathLike:
    env_id = env_id_of(env)
    path = DATA / str(env_id) / "expert"
    if not path.is_file():
        raise UserError(
            f"No expert for {env_id or 'this env'} is shipped, and dagger must ask one for actions. Give a model with "
            "--expert_policy=FILE. With demonstrations alone, use --alg=bc or --alg=gail."
        )
    return path


class Mixture(Policy):
    """Acts as the expert with probability `beta`, and keeps the expert's action for every observation in `labels`.

    Its `state` is that of a recurrent expert, which sees every step, whoever acts in it.
    """

    def __init__(self, learner: Policy, expert: Any, beta: float, samples: bool) -> None:
        super().__init__(learner.observation_space, learner.action_space, [], learner.network)
        self.learner, self.expert, self.beta, self.samples = learner, expert, beta, samples
        self.labels: list[np.ndarray] = []

    def draw_noise(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        """The learner's noise, and in one more column a uniform number that decides who acts."""
        return np.concatenate([self.learner.draw_noise(rng, shape), rng.random((*shape, 1), np.float32)], -1)

    def act(self, obs: np.ndarray, noise: Any = None) -> np.ndarray:
        label = self._ask_expert(obs)
        self.labels.append(label)
        actions = self.learner.act(obs, noise[:, :-1] if self.samples else None)
        is_experts = noise[:, -1] < self.beta
        actions[is_experts] = label[is_experts]
        return actions

    def _ask_expert(self, obs: np.ndarray) -> np.ndarray:
        """Box actions are clipped, as the env applies them."""
        expert, space = self.expert, self.action_space
        if isinstance(expert, Policy):
            expert.state = self.state
            actions = expert.act(obs)
            self.state = expert.state
        elif hasattr(expert, "predict"):
            actions, self.state = expert.predict(obs, state=self.state, deterministic=True)
        else:
            actions = expert(obs)
        actions, shape = np.array(actions), (len(obs), *space.shape)
        if actions.size != np.prod(shape):
            raise UserError(
                f"For {len(obs)} observation(s) the expert gave actions of shape {actions.shape}, not {shape}. "
                "It is given a batch of observations, and must return an action for each."
            )
        actions = actions.reshape(shape)
        if spaces.is_box(space):
            return actions.clip(space.low, space.high)
        choices = actions.astype(space.dtype)
        if (choices != actions).any() or not all(map(space.contains, choices)):
            raise UserError(f"The expert gave the actions {actions.tolist()}, which are not all in {space}.")
        return choices


class Dagger(Learner):
    """An iteration is a round. All ranks hold all the data. The logged returns are the mixture's."""

    Settings: ClassVar[Any] = DaggerSettings
    settings: DaggerSettings

    def __init__(self, env: Env, settings: DaggerSettings) -> None:
        env = as_vec_env(env)
        settings = settings.with_inputs(env)
        agent, world = Agent(env, settings), mpi.world()
        venv, batch = agent.venv, settings.batch_size(env.num_envs)
        super().__init__(agent, settings, batch * world.size)

        expert = settings.expert_policy
        self.expert = load_policy(expert) if isinstance(expert, ModelFile) else expert
        shows = settings.render and world.rank == 0
        self.collector = Collector(venv, batch // venv.num_envs, agent.streams.own("actions"), render=shows)
        self.collector.clips = spaces.is_box(venv.action_space)
        self.cloner = Cloner(agent, settings)
        self.data: dict[str, np.ndarray] = {}  # raw `obs`, and the expert's `acts`
        if settings.uses_demonstrations:
            pairs = settings.expert_pairs(venv.observation_space, venv.action_space)
            self.aggregate(obs=pairs.obs, acts=pairs.acts)
        self.shared_parts.add(cloner=self.cloner, data=Attribute(self, "data"))
        self.own_parts.add(collector=self.collector)

    def run_iteration(self) -> Metrics:
        beta = self.settings.beta(self.iteration)
        mixture = Mixture(self.agent.actor(), self.expert, beta, self.settings.sample_actions)
        obs = flatten(self.gather(self.collector, mixture).obs)
        labels = flatten(np.array(mixture.labels))
        for their_obs, their_labels in mpi.world().allgather((obs, labels)):
            self.aggregate(obs=their_obs, acts=their_labels)

        self.cloner.use(self.data["obs"])
        if self.iteration == 0:
            self.cloner.scale_inputs()
        else:
            self.agent.update_statistics(obs)
        return {**self.cloner.fit(self.data["acts"]), "beta": beta, "dataset_size": len(self.data["obs"])}

    def aggregate(self, **new: np.ndarray) -> None:
        self.data = {name: np.concatenate([self.data[name], rows]) if self.data else rows for name, rows in new.items()}


# Presets. The first is the default.


def tuned(situation: Situation) -> dict[str, Any]:
    """This project's. A round is divided among the ranks."""
    return {
        "total_timesteps": 50_000,
        "network": cnn_small() if situation.has_images else mlp(num_hidden=64, num_layers=2),
        "timesteps_per_batch": situation.steps_per_rank(5000),
        "bc_num_epochs": 15,
        "bc_lr": "lambda f: 4e-3 * f",
    }


def ross_2011(situation: Situation) -> dict[str, Any]:
    """The paper's rule that needs no tuning: the expert acts in the first of 20 rounds, and the learner after it."""
    return {
        "max_iters": 20,
        "network": tuned(situation)["network"],
        "timesteps_per_batch": situation.steps_per_rank(1000),
        "beta_rounds": 1,
        "sample_actions": False,
        "bc_num_epochs": 20,
    }


def imitation(situation: Situation) -> dict[str, Any]:
    """That library's defaults, with its rounds of three episodes as rounds of 3000 steps."""
    return {
        "total_timesteps": 100_000,
        "network": cnn_small() if situation.has_images else mlp(num_hidden=32, num_layers=2),
        "timesteps_per_batch": situation.steps_per_rank(3000),
        "beta_rounds": 15,
        "bc_num_epochs": 4,
        "bc_batch_size": 32,
        "bc_lr": 1e-3,
        "bc_ent_coef": 1e-3,
    }


PRESETS: dict[str, Preset] = {"tuned": tuned, "ross-2011": ross_2011, "imitation": imitation}
Dagger.presets = PRESETS
