"""The inverse dynamics model: which action led from one observation to the next."""

from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.adversarial.inputs import is_convolutional
from baselines_imit.bco.settings import BcoSettings
from baselines_imit.common.distributions import make_pdtype
from baselines_imit.common.mpi_adam import MpiAdam
from baselines_imit.common.running_mean_std import RunningMeanStd
from baselines_imit.common.tf_util import function
from baselines_imit.demos.dataset import holdout_split
from baselines_imit.engine.agent import Agent
from baselines_imit.engine.minibatch import MinibatchDriver
from baselines_imit.engine.supervised import action_error, chunks, mean_over_chunks, shared_minibatches
from baselines_imit.runtime import spaces
from baselines_imit.runtime.policy import Scaling
from baselines_imit.runtime.tf import tf
from baselines_imit.runtime.variables import ScopeVariables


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
        self.losses: list[list[float]] = []  # for each epoch: on the steps trained on, and on those held out

    def _inputs(self, obs: np.ndarray, next_obs: np.ndarray, fit_scaling: bool = False) -> np.ndarray:
        if self._rms is None:
            return np.concatenate([obs, next_obs], -1)
        rows = np.concatenate([obs, next_obs.astype(np.float64) - obs], -1)
        if fit_scaling and self._rms.count < 1:
            self._rms.update(rows)
        return Scaling(self._rms.mean, np.where(self._rms.var > 1e-14, np.sqrt(self._rms.var), 1), 100)(rows).astype(
            np.float32
        )

    def fit(self, obs: np.ndarray, acts: np.ndarray, next_obs: np.ndarray) -> dict[str, float]:
        """Goes on from its weights. All ranks give the same steps. Returns the columns to log."""
        settings, inputs = self.settings, self._inputs(obs, next_obs, fit_scaling=True)
        training, held_out = holdout_split(len(obs), settings.bco_inv_eval_holdout, self.rng)
        for _ in range(settings.bco_inv_epochs):
            batches = [training[it] for it in shared_minibatches(len(training), settings.bco_inv_batch_size, self.rng)]
            loss = np.mean([self.driver.step([inputs[rows], acts[rows]], settings.bco_inv_lr) for rows in batches])
            held = mean_over_chunks(self._judge, [inputs[held_out], acts[held_out]]) if len(held_out) else [np.nan]
            self.losses.append([float(loss), float(held[0])])
        return {"inv_loss": float(loss), **(self._named("inv_holdout", held[1]) if len(held_out) else {})}

    def score(self, name: str, obs: np.ndarray, acts: np.ndarray, next_obs: np.ndarray) -> dict[str, float]:
        return self._named(name, mean_over_chunks(self._judge, [self._inputs(obs, next_obs), acts])[1])

    def _named(self, name: str, error: float) -> dict[str, float]:
        return (
            {f"{name}_error": float(error)} if spaces.is_box(self._ac_space) else {f"{name}_accuracy": 1 - float(error)}
        )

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
