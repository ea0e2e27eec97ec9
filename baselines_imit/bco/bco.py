"""Behavioral Cloning from Observation (Torabi, Warnell and Stone 2018, arXiv:1805.01954)."""

from __future__ import annotations

from typing import Any, Callable

import numpy as np

from baselines_imit.bco import files
from baselines_imit.bco.inverse_model import InverseModel
from baselines_imit.bco.settings import BcoSettings
from baselines_imit.demos.transitions import PARTS, Transitions
from baselines_imit.engine.agent import Agent
from baselines_imit.engine.cloning import Cloner
from baselines_imit.engine.collector import Collector
from baselines_imit.engine.learner import Learner
from baselines_imit.runtime import mpi, spaces
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.policy import Policy, RandomPolicy
from baselines_imit.storage.files import PathLike, user_path

Settings = BcoSettings


class BcoLearner(Learner):
    """An iteration is a round: take steps, fit the inverse model to them, label the demonstrations with it, and clone.

    The first round's steps are random, and the later ones' the policy's. All ranks hold all steps.
    """

    settings: BcoSettings

    def __init__(self, env: Env, settings: BcoSettings) -> None:
        settings = settings.with_inputs(env)
        agent = Agent(env, settings)
        super().__init__(agent, settings, None)
        self.collector = Collector(agent.venv, 1, agent.streams.own("actions"), render=settings.render)
        self.collector.clips = spaces.is_box(agent.venv.action_space)
        self.expert = settings.expert_pairs(agent.venv.observation_space, agent.venv.action_space, with_next=True)
        self.cloner = Cloner(agent, settings, self.expert.obs)
        self.inverse_model = InverseModel(agent, settings)
        self.steps: dict[str, np.ndarray] = {}  # what the inverse model is fitted to
        saved = settings.saved_inverse_model(agent.venv)
        if saved is not None:
            self.inverse_model.restore({**self.inverse_model.state(), **saved})

    def begin(self) -> None:
        self.cloner.scale_inputs()

    def run_iteration(self) -> dict[str, float]:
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
                files.write_exploration(user_path(settings.bco_expl_load), venv, steps)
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
        files.write_inverse_model(user_path(path), self.agent.venv, network, self.inverse_model.state())

    def loss_curves(self) -> dict[str, Any]:
        return {"inverse_model_loss": ("epoch, over all rounds", "the inverse model's loss", self.inverse_model.losses)}

    def state(self) -> dict[str, Any]:
        state = super().state()
        steps = self.steps if self.settings.bco_keep_steps else {}
        state["shared"].update(cloner=self.cloner.state(), inverse_model=self.inverse_model.state(), steps=steps)
        state["own"]["collector"] = self.collector.state()
        return state

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.cloner.restore(state["shared"]["cloner"])
        self.inverse_model.restore(state["shared"]["inverse_model"])
        self.collector.restore(state["own"]["collector"])
        self.steps = state["shared"]["steps"]


def _joined(parts: list[dict[str, Any]]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([part[name] for part in parts]) for name in PARTS}


make_learner = BcoLearner


def learn(*, env: Env, **kwargs: Any) -> Any:
    """Trains on an env or a VecEnv and returns the model. The keywords are the fields of BcoSettings."""
    return BcoLearner(env, Settings.from_kwargs(kwargs)).result()
