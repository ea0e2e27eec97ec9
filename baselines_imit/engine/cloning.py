"""Behavioural cloning (Pomerleau 1991) into any learner's policy: for `bc`, `bco` and `pretrained`."""

from __future__ import annotations

import math
from typing import Any, Callable

import numpy as np

from baselines_imit.common.distributions import DiagGaussianPd
from baselines_imit.common.mpi_adam import MpiAdam
from baselines_imit.common.running_mean_std import RunningMeanStd
from baselines_imit.common.tf_util import function
from baselines_imit.demos.dataset import holdout_split
from baselines_imit.engine import advice
from baselines_imit.engine.agent import Agent
from baselines_imit.engine.demonstration_settings import DemonstrationSettings
from baselines_imit.engine.minibatch import MinibatchDriver
from baselines_imit.engine.supervised import action_error, mean_over_chunks, shared_minibatches
from baselines_imit.runtime import mpi, spaces
from baselines_imit.runtime.settings import value_at
from baselines_imit.runtime.tf import Tensor, tf

DEFAULT_MINIBATCHES = 20_000


def count_epochs(settings: DemonstrationSettings, pairs: int) -> int:
    minibatches = math.ceil(pairs * (1 - settings.bc_holdout) / settings.bc_batch_size)
    return settings.bc_num_epochs or min(max(10, math.ceil(DEFAULT_MINIBATCHES / minibatches)), 1000)


def _std(agent: Agent) -> Tensor:
    assert isinstance(agent.pi.pd, DiagGaussianPd)
    return agent.pi.pd.std


class Cloner:
    """Fits the policy to actions for the fixed raw observations `obs` [N, ...]. It minimises

        bc_loss - bc_ent_coef * entropy + bc_l2 * |weights|^2 / 2

    The pairs held out are judged by the squared error of the mean action, or by -log pi if actions are not a Box. With
    few pairs a Gaussian's -log pi would get worse as its std shrinks, long before its mean has stopped improving.
    """

    def __init__(self, agent: Agent, settings: DemonstrationSettings, obs: np.ndarray) -> None:
        self.agent, self.settings, self.obs = agent, settings, obs
        self.rng = agent.streams.shared("cloning")
        self.training, self.held_out = holdout_split(len(obs), settings.bc_holdout, self.rng)
        self._spread = obs.std(0, dtype=np.float64) if settings.bc_noise else None
        advice.check_batch("bc_batch_size", settings.bc_batch_size, len(self.training))
        pi, ac_space = agent.pi, agent.venv.action_space
        with agent.building("cloning"):
            actions, weights = pi.pdtype.sample_placeholder([None]), agent.trainable("pi")
            loss = neglogp = tf.reduce_mean(pi.pd.neglogp(actions))
            error, entropy = action_error(ac_space, pi.pd.mode(), actions), tf.reduce_mean(pi.pd.entropy())
            if spaces.is_box(ac_space) and settings.bc_loss != "likelihood":
                loss = error if settings.bc_loss == "squared_error" else error + tf.reduce_mean(tf.square(_std(agent)))
            total = loss - settings.bc_ent_coef * entropy
            if settings.bc_l2:
                total += settings.bc_l2 * tf.add_n([tf.nn.l2_loss(it) for it in weights])
            self.driver = MinibatchDriver("cloning", [pi.X, actions], total, MpiAdam(weights), [loss, error, entropy])
            self._judge = function([pi.X, actions], [loss, error, error if spaces.is_box(ac_space) else neglogp])
        self.forget_best()

    def forget_best(self) -> None:
        self.best: dict[str, Any] = {"misfit": None, "weights": None, "epochs_since": 0}

    def scale_inputs(self) -> None:
        """Sets the input scaling from the observations, unless a model that was loaded has brought its own."""
        agent, wrapper = self.agent, self.agent.normalizer.wrapper
        if self.settings.start_model is not None:
            return
        wanted = self.settings.bc_state_norm and not spaces.is_image(agent.venv.observation_space)
        if wanted and wrapper.ob_rms is None and agent.pi.rms is None:
            wrapper.norm_obs, wrapper.ob_rms = True, RunningMeanStd(shape=self.obs.shape[1:])
        world, frozen = mpi.world(), agent.freezes_statistics
        agent.freezes_statistics = False
        agent.update_statistics(self.obs[world.rank :: world.size])
        agent.freezes_statistics = frozen

    @property
    def has_stalled(self) -> bool:
        return 0 < self.settings.bc_patience <= self.best["epochs_since"]

    def epoch(
        self, acts: np.ndarray, fraction_left: float, before_step: Callable[[np.ndarray], Any] | None = None
    ) -> dict[str, float]:
        """One pass. Returns the columns to log. `before_step` is given this rank's rows of each minibatch."""
        settings, obs = self.settings, self.obs[self.training]
        if self._spread is not None:
            obs = obs + settings.bc_noise * self._spread * self.rng.standard_normal(obs.shape)
        stepsize, rows = value_at(settings.bc_lr, fraction_left), []
        inputs, targets = self.agent.inputs(obs), acts[self.training]
        for batch in shared_minibatches(len(obs), settings.bc_batch_size, self.rng):
            if before_step is not None:
                before_step(self.training[batch])
            rows.append(self.driver.step([inputs[batch], targets[batch]], stepsize))
        row = dict(zip(("bc_loss", "bc_error", "bc_entropy"), np.mean(rows, 0).tolist()))
        if len(self.held_out):
            held = [self.agent.inputs(self.obs[self.held_out]), acts[self.held_out]]
            row["bc_holdout_loss"], row["bc_holdout_error"], misfit = mean_over_chunks(self._judge, held).tolist()
            self.best["epochs_since"] += 1
            if self.best["misfit"] is None or misfit < self.best["misfit"]:
                self.best = {"misfit": misfit, "weights": self.driver.adam.getflat(), "epochs_since": 0}
        return row

    def keep_best(self) -> None:
        if self.best["weights"] is not None:
            self.driver.adam.setfromflat(self.best["weights"])

    def fit(self, acts: np.ndarray) -> dict[str, float]:
        """A whole cloning, from the weights as they are. Returns the columns of the epoch that is kept."""
        self.forget_best()
        epochs = count_epochs(self.settings, len(acts))
        for epoch in range(epochs):
            row = self.epoch(acts, 1 - epoch / epochs)
            if self.best["epochs_since"] == 0:
                kept = row
            if self.has_stalled:
                break
        self.keep_best()
        return kept

    def state(self) -> dict[str, Any]:
        parts = {"training": self.training, "held_out": self.held_out, "best": dict(self.best)}
        return {**parts, "rng": self.rng.bit_generator.state, "adam": self.driver.adam.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self.training, self.held_out, self.best = state["training"], state["held_out"], dict(state["best"])
        self.rng.bit_generator.state = state["rng"]
        self.driver.adam.restore(state["adam"])


def pretrain(agent: Agent, settings: DemonstrationSettings) -> dict[str, float]:
    """Clones the demonstrations, and then sets the noise of Box actions.

    The cloned std is of no use: none for a deterministic expert, and for a poor fit so much that the policy falls.
    """
    ob_space, ac_space = agent.venv.observation_space, agent.venv.action_space
    pairs = settings.expert_pairs(ob_space, ac_space)
    cloner = Cloner(agent, settings, pairs.obs)
    cloner.scale_inputs()
    row = cloner.fit(pairs.acts)
    if spaces.is_box(ac_space):
        half_range = (ac_space.high.astype(np.float64) - ac_space.low) / 2
        half_range = np.where((half_range > 0) & (half_range < 1e30), half_range, 1)
        doubt = math.sqrt(max(0, row.get("bc_holdout_error", math.inf) - row["bc_error"]) / np.mean(half_range**2))
        _set_std(agent, half_range * (settings.pretrain_std or min(max(doubt, 0.05), 0.25)), pairs.obs)
    return row


def _set_std(agent: Agent, std: np.ndarray, obs: np.ndarray) -> None:
    """On average over `obs`. The means stay as they are."""
    variables, wanted = agent.variables.read(), np.log(std)
    size, sample = len(wanted), agent.inputs(obs[:: len(obs) // 256 + 1])
    with agent.building("std"):
        change = wanted - function([agent.pi.X], tf.log(_std(agent)))(sample).mean(0)
    if "pi/logstd" in variables:
        variables["pi/logstd"] += change
    elif "pi/prec" in variables:  # COPOS's natural parameters
        variables["pi/prec"] *= np.exp(-2 * change)
        variables["pi/ktprec"] *= np.exp(-2 * change)
    else:
        variables["pi/b"][size:] += change
    agent.variables.write(variables)
