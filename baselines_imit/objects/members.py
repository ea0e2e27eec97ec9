"""The members of stable-baselines' models that read or write a model without training it."""

from __future__ import annotations

import collections
from typing import Any, Mapping

import numpy as np

from baselines_imit.formats.files import read_model
from baselines_imit.objects import files, parameters, probabilities
from baselines_imit.runtime import spaces
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Space

__all__ = ["Members"]


class Members:
    """Observations are raw or from a VecNormalize, as for `predict`, except in `step` and `value`."""

    learner: Any
    _is_new: bool

    @property
    def observation_space(self) -> Space:
        space = self.learner.agent.venv.observation_space
        return space.source if isinstance(space, spaces.Flat) else space

    @property
    def action_space(self) -> Space:
        return self.learner.agent.venv.action_space

    @property
    def n_envs(self) -> int:
        return self.learner.agent.venv.num_envs

    @property
    def graph(self) -> Any:
        return self.learner.agent.session.graph

    @property
    def policy_pi(self) -> Any:
        return self.learner.agent.pi

    @property
    def params(self) -> list[Any]:
        return self.get_parameter_list()

    @property
    def ep_info_buf(self) -> list[dict[str, float]]:
        """The return `r` and the length `l` of recent training episodes."""
        return [{"r": episode.true_return, "l": episode.length} for episode in self.learner.recent_episodes]

    def step(self, observation: Any, *args: Any, **kwargs: Any) -> tuple[np.ndarray, np.ndarray, Any, np.ndarray]:
        """Takes baselines' `stochastic`, or stable-baselines' `state, mask, deterministic`."""
        if not args or not isinstance(args[0], (bool, int, np.bool_)):
            kwargs, args = {**dict(zip(("state", "mask", "deterministic"), args)), **kwargs}, ()
        return self.learner.step(observation, *args, **kwargs)

    def value(self, observation: Any, state: Any = None, mask: Any = None, **kwargs: Any) -> np.ndarray:
        return self.learner.value(observation, **{"S": state, "M": mask, **kwargs})

    def _inputs(self, observation: Any) -> tuple[np.ndarray, bool]:
        """A batch as the network takes it, and whether `observation` was a single one."""
        agent = self.learner.agent
        shape = agent.venv.observation_space.shape
        obs = spaces.as_input(agent.venv.observation_space, self.learner.as_raw(observation))
        if obs.shape != shape and obs.shape[1:] != shape:
            raise UserError(f"This model takes observations of shape {shape}, or a batch of them, not {obs.shape}.")
        return agent.inputs(obs.reshape(-1, *shape)), obs.shape == shape

    def proba_step(self, observation: Any, state: Any = None, mask: Any = None) -> Any:
        """The action distribution, always batched. `probabilities.described` gives its form."""
        inputs, _ = self._inputs(observation)
        return probabilities.described(self.action_space, self.learner.agent.distribution(inputs, state, mask))

    def action_probability(
        self, observation: Any, state: Any = None, mask: Any = None, actions: Any = None, logp: bool = False
    ) -> Any:
        """The action distribution; or for `actions` their probabilities or densities [N, 1], or the logarithms."""
        inputs, is_single = self._inputs(observation)
        if actions is None:
            result = self.proba_step(observation, state, mask)
            if not is_single:
                return result
            return [part[0] for part in result] if isinstance(result, list) else result[0]
        actions = np.reshape(actions, (-1, *self.action_space.shape))
        if len(actions) != len(inputs):
            raise UserError(f"There are {len(actions)} actions for {len(inputs)} observations. Give one for each.")
        log_probs = -self.learner.agent.judge(inputs, actions, state, mask)[1][:, None]
        result = log_probs if logp else np.exp(log_probs)
        return result[0] if is_single else result

    def get_parameter_list(self) -> list[Any]:
        """The TensorFlow variables, in the order of `get_parameters`."""
        agent = self.learner.agent
        return [agent.variables.by_name[name] for name in parameters.names_of(agent).values()]

    def get_parameters(self) -> dict[str, np.ndarray]:
        """Copies of the weights, by names such as 'model/pi_fc0/w:0'. The running statistics are not among them."""
        agent = self.learner.agent
        values = agent.variables.read()
        return collections.OrderedDict((theirs, values[ours]) for theirs, ours in parameters.names_of(agent).items())

    def load_parameters(self, load_path_or_dict: Any, exact_match: bool = True) -> None:
        """From `get_parameters`, or from any model file, which brings its statistics too. No setting changes."""
        agent = self.learner.agent
        if isinstance(load_path_or_dict, (Mapping, list)):
            parameters.write(agent, load_path_or_dict, exact_match)
            return
        with files.as_path(load_path_or_dict) as path:
            agent.load(read_model(path))
        self._is_new = False
