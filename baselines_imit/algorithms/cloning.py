"""Fits a policy to state-action pairs, by minimising

    bc_loss - bc_ent_coef * entropy + bc_l2 * |weights|^2 / 2

where bc_loss is -log pi(a|s), or for Box actions a squared error. After each step, weight decay multiplies the layers'
weights by 1 - bc_lr * bc_weight_decay. The epoch that does best on a validation set is kept.
`Cloner` does this for the learner `bc`, for other learners that clone, and for `--pretrained`.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, Callable, ClassVar

import numpy as np

from baselines_imit.common.distributions import DiagGaussianPd
from baselines_imit.common.mpi_adam import MpiAdam
from baselines_imit.common.running_mean_std import RunningMeanStd
from baselines_imit.common.tf_util import function
from baselines_imit.demos.dataset import holdout_split
from baselines_imit.engine import advice
from baselines_imit.engine.agent import Agent
from baselines_imit.engine.demonstration_settings import DemonstrationSettings
from baselines_imit.engine.learner import Metrics
from baselines_imit.engine.minibatch import MinibatchDriver
from baselines_imit.engine.settings import ActorCriticSettings, Schedule, setting, value_at
from baselines_imit.engine.supervised import action_error, mean_over_chunks, set_std, shared_minibatches
from baselines_imit.runtime import mpi, spaces
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Space
from baselines_imit.runtime.tf import Tensor, tf

__all__ = ["Cloner", "CloningSettings", "cloning_losses", "count_epochs", "pretrain"]

DEFAULT_MINIBATCHES = 20_000


@dataclass
class CloningSettings(DemonstrationSettings, ActorCriticSettings):
    heading: ClassVar[str] = "Behavioural cloning and pre-training"

    bc_loss: str = setting(
        "likelihood",
        "What cloning minimises for Box actions: -log pi, the squared error of the mean action, or the expected "
        "squared error of a sampled one. Other actions always use -log pi.",
        choices=("likelihood", "squared_error", "sampled_error"),
    )
    bc_lr: Schedule = setting("lambda f: 2e-3 * f", "Adam's learning rate for cloning.", at_least=0)
    bc_batch_size: int = setting(128, "Cloning's minibatch, over all ranks.", at_least=1, aliases=["traj_batch_size"])
    bc_holdout: float = setting(
        0.1,
        "The fraction of the data that is the validation set. The epoch whose actions fit it best is kept.",
        at_least=0,
        at_most=0.9,
        aliases=["traj_val_ratio"],
    )
    bc_patience: int = setting(0, "Stop cloning after this many epochs with no better fit; 0 never does.", at_least=0)
    bc_state_norm: bool = setting(True, "Normalise observations, but for images, by the demonstrations' statistics.")
    bc_noise: float = setting(
        0.0, "Add Gaussian noise to cloning's observations, in standard deviations of each entry.", at_least=0
    )
    bc_ent_coef: float = setting(0.0, "The weight of the policy's entropy in cloning.")
    bc_l2: float = setting(0.0, "The weight of half the policy's squared weights in cloning.", at_least=0)
    bc_weight_decay: float = setting(
        0.0, "Shrink the layers' weights after each step by this times the learning rate, as AdamW does.", at_least=0
    )
    bc_num_epochs: int | None = setting(
        None,
        "Epochs over the data in one cloning. None: as many as take 20,000 minibatches, but from 10 to 1,000.",
        at_least=1,
        aliases=["bc_pre_num_epochs"],
    )
    bc_epoch_length: int | None = setting(
        None, "An epoch is this many minibatches, drawn with replacement. None: one pass over the data.", at_least=1
    )
    bc_validate_first_step: bool = setting(
        False, "Also validate after the first minibatch, so that an almost untrained policy may be kept."
    )

    pretrained: bool = setting(
        False, "Clone the demonstrations first. Their observation statistics then stay fixed.", main=True
    )
    pretrain_std: float | None = setting(
        None,
        "After that, each Box action's std is this fraction of half its range. None: it is set from the gap between "
        "validation and training error, within 0.05 to 0.25.",
        above=0,
    )
    pretrain_warmup: int = setting(
        10, "After that, the policy stays as it is for this many updates, while its critics catch up.", at_least=0
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.uses_demonstrations and self.network.is_recurrent:
            raise UserError(
                f"The network {self.network} is recurrent, and learning from demonstrations needs a feed-forward one. "
                "Give another network."
            )
        if self.bc_patience and not self.bc_holdout:
            raise UserError("bc_patience watches the validation set. Give a positive bc_holdout.")

    @property
    def uses_demonstrations(self) -> bool:
        return self.imitates or self.pretrained

    @property
    def clones(self) -> bool:
        return self.pretrained

    @property
    def warmup_updates(self) -> int:
        return self.pretrain_warmup if self.pretrained else 0

    def pretrain(self, agent: Agent) -> bool:
        if self.pretrained:
            pretrain(agent, self)
        return self.pretrained

    def without_effect(self, action_space: Space) -> dict[str, str]:
        reasons = super().without_effect(action_space)
        if not spaces.is_box(action_space):
            reasons.update(dict.fromkeys(["bc_loss", "pretrain_std"], "the actions are not continuous"))
        if not self.bc_holdout:
            reasons["bc_validate_first_step"] = "bc_holdout is 0"
        if not self.pretrained:
            reasons.update(dict.fromkeys(["pretrain_std", "pretrain_warmup"], "there is no pre-training"))
        if not self.clones:
            names = [name for name in CloningSettings.declared() if name.startswith("bc_")]
            reasons.update(dict.fromkeys(names, "nothing is cloned; add --pretrained"))
        return reasons


def cloning_losses(agent: Agent, settings: CloningSettings, actions: Tensor) -> dict[str, Tensor]:
    """Scalars for a minibatch of the expert's `actions`. `total` is minimised, and `misfit` picks the epoch.

    With Box actions the misfit is the squared error. With few samples a Gaussian's -log pi would get worse as its std
    shrinks, long before its mean has stopped improving.
    """
    pd, ac_space = agent.pi.pd, agent.venv.action_space
    neglogp = tf.reduce_mean(pd.neglogp(actions))
    error = action_error(ac_space, pd.mode(), actions)
    entropy = tf.reduce_mean(pd.entropy())

    if not spaces.is_box(ac_space) or settings.bc_loss == "likelihood":
        loss = neglogp
    elif settings.bc_loss == "squared_error":
        loss = error
    else:
        assert isinstance(pd, DiagGaussianPd)
        loss = error + tf.reduce_mean(tf.square(pd.std))

    total = loss - settings.bc_ent_coef * entropy
    if settings.bc_l2:
        total += settings.bc_l2 * tf.add_n([tf.nn.l2_loss(weights) for weights in agent.trainable("pi")])
    misfit = error if spaces.is_box(ac_space) else neglogp
    return {"total": total, "loss": loss, "error": error, "entropy": entropy, "misfit": misfit}


def count_epochs(settings: CloningSettings, pairs: int) -> int:
    minibatches = settings.bc_epoch_length or math.ceil(pairs * (1 - settings.bc_holdout) / settings.bc_batch_size)
    return settings.bc_num_epochs or min(max(10, math.ceil(DEFAULT_MINIBATCHES / minibatches)), 1000)


def _is_kernel(variable: Tensor) -> bool:
    """Biases, gains and the log std are vectors, though some are stored with leading axes of size 1."""
    return variable.op.name.endswith("/w") or variable.shape[:-1].num_elements() > 1


class Cloner:
    """Fits the policy to actions for the raw observations `obs` [N, ...], or for those last given to `use`."""

    def __init__(self, agent: Agent, settings: CloningSettings, obs: np.ndarray | None = None) -> None:
        self.agent, self.settings = agent, settings
        self.rng = agent.streams.shared("cloning")
        self.training = self.held_out = np.zeros(0, int)
        if obs is not None:
            self.use(obs)
            advice.check_batch("bc_batch_size", settings.bc_batch_size, len(self.training))
        with agent.building("cloning"):
            actions = agent.pi.pdtype.sample_placeholder([None])
            inputs, losses = [agent.pi.X, actions], cloning_losses(agent, settings, actions)
            logged = [losses["loss"], losses["error"], losses["entropy"]]
            self.driver = MinibatchDriver("cloning", inputs, losses["total"], MpiAdam(agent.trainable("pi")), logged)
            self._validate = function(inputs, [losses["loss"], losses["error"], losses["misfit"]])
            factor = tf.placeholder(tf.float32, [])
            kernels = [it for it in agent.trainable("pi") if _is_kernel(it)]
            self._shrink = function([factor], [], updates=[tf.assign(it, factor * it) for it in kernels])
        self.forget_best()

    def use(self, obs: np.ndarray) -> None:
        """Takes these observations from now on, and draws their validation set."""
        self.obs = obs
        self.training, self.held_out = holdout_split(len(obs), self.settings.bc_holdout, self.rng)
        self._spread = obs.std(0, dtype=np.float64) if self.settings.bc_noise else None

    @property
    def samples_per_epoch(self) -> int:
        length = self.settings.bc_epoch_length
        return len(self.training) if length is None else length * self.settings.bc_batch_size

    def forget_best(self) -> None:
        self.best: dict[str, Any] = {"misfit": None, "weights": None, "epochs_since": 0}
        self._best_metrics: Metrics = {}

    def scale_inputs(self) -> None:
        """Sets the normalisation from the observations, unless a model that was loaded has brought its own."""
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
    ) -> Metrics:
        """One epoch. Returns the metrics to log. `before_step` is given this rank's rows of each minibatch."""
        settings, obs = self.settings, self.obs[self.training]
        if self._spread is not None:
            obs = obs + settings.bc_noise * self._spread * self.rng.standard_normal(obs.shape)
        stepsize, rows = value_at(settings.bc_lr, fraction_left), []
        inputs, targets = self.agent.inputs(obs), acts[self.training]
        for batch in shared_minibatches(len(obs), settings.bc_batch_size, self.rng, settings.bc_epoch_length):
            if before_step is not None:
                before_step(self.training[batch])
            rows.append(self.driver.step([inputs[batch], targets[batch]], stepsize))
            if settings.bc_weight_decay:
                self._shrink(max(0.0, 1 - stepsize * settings.bc_weight_decay))
            if settings.bc_validate_first_step and self.best["misfit"] is None:
                self._measure(rows, acts)
        return self._measure(rows, acts)

    def _measure(self, rows: list[Any], acts: np.ndarray) -> Metrics:
        """The mean of the minibatches' `rows`, and the validation metrics of the weights as they are."""
        metrics = dict(zip(("bc_loss", "bc_error", "bc_entropy"), np.mean(rows, 0).tolist()))
        metrics.update(self.validate(acts))
        if self.best["epochs_since"] == 0:
            self._best_metrics = metrics
        return metrics

    def validate(self, acts: np.ndarray) -> Metrics:
        """The metrics on the validation set, if there is one. Remembers the weights if they are the best so far."""
        if not len(self.held_out):
            return {}
        held = [self.agent.inputs(self.obs[self.held_out]), acts[self.held_out]]
        loss, error, misfit = mean_over_chunks(self._validate, held).tolist()
        self.best["epochs_since"] += 1
        if self.best["misfit"] is None or misfit < self.best["misfit"]:
            self.best = {"misfit": misfit, "weights": self.driver.adam.getflat(), "epochs_since": 0}
        return {"bc_holdout_loss": loss, "bc_holdout_error": error}

    def keep_best(self) -> None:
        if self.best["weights"] is not None:
            self.driver.adam.setfromflat(self.best["weights"])

    def fit(self, acts: np.ndarray) -> Metrics:
        """A whole cloning, from the weights as they are. Returns the metrics of the weights that are kept."""
        self.forget_best()
        epochs = count_epochs(self.settings, len(acts))
        for epoch in range(epochs):
            self.epoch(acts, 1 - epoch / epochs)
            if self.has_stalled:
                break
        self.keep_best()
        return self._best_metrics

    def state(self) -> dict[str, Any]:
        parts = {"training": self.training, "held_out": self.held_out, "best": dict(self.best)}
        return {**parts, "rng": self.rng.bit_generator.state, "adam": self.driver.adam.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self.training, self.held_out, self.best = state["training"], state["held_out"], dict(state["best"])
        self.rng.bit_generator.state = state["rng"]
        self.driver.adam.restore(state["adam"])


def pretrain(agent: Agent, settings: CloningSettings) -> Metrics:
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
        gap = max(0, row.get("bc_holdout_error", math.inf) - row["bc_error"])
        relative_gap = math.sqrt(gap / np.mean(half_range**2))
        fraction = settings.pretrain_std or min(max(relative_gap, 0.05), 0.25)
        set_std(agent, half_range * fraction, pairs.obs)
    return row
