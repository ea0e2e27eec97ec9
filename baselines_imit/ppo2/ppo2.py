"""Proximal Policy Optimization (Schulman et al. 2017, arXiv:1707.06347), on any number of ranks."""

from __future__ import annotations

import time
from pathlib import Path
from typing import Any, Iterator

import numpy as np

from baselines_imit import logger
from baselines_imit.common import explained_variance
from baselines_imit.common.mpi_adam import MpiAdam
from baselines_imit.engine.collector import Batch, flatten
from baselines_imit.engine.learner import Learner
from baselines_imit.engine.minibatch import MinibatchDriver, minibatches
from baselines_imit.engine.on_policy import OnPolicyLearner
from baselines_imit.engine.self_imitation import SelfImitation
from baselines_imit.ppo2.settings import PpoSettings
from baselines_imit.runtime import mpi
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.settings import value_at
from baselines_imit.runtime.tf import Tensor, tf

Settings = PpoSettings

NO_CLIPPING = 1e30


class PpoLearner(OnPolicyLearner):
    settings: PpoSettings
    episodes_in_means = 100
    loss_names = ("policy_loss", "value_loss", "policy_entropy", "approxkl", "clipfrac")

    def __init__(self, env: Env, settings: PpoSettings) -> None:
        super().__init__(env, settings)
        agent, pi = self.agent, self.agent.pi
        settings.check_minibatches(agent.venv.num_envs, recurrent=pi.S is not None)
        with agent.building("ppo"):
            fed = [
                pi.pdtype.sample_placeholder([None]),
                *[tf.placeholder(tf.float32, shape) for shape in ([None], [None], [None], [], [])],
            ]
            columns = self.losses(*fed)
            policy_loss, value_loss, entropy = columns[:3]
            loss = policy_loss - settings.ent_coef * entropy + settings.vf_coef * value_loss
            self.optimizers["ppo"] = adam = MpiAdam(agent.trainable(), epsilon=1e-5)
            self.driver = MinibatchDriver(
                "PPO", [*pi.inputs, *fed], loss, adam, columns, settings.max_grad_norm, settings.mpi_rank_weight
            )
        if settings.sil_update:
            self.sil = SelfImitation(agent, settings, settings.ent_coef, adam)

    def losses(
        self,
        actions: Tensor,
        targets: Tensor,
        old_values: Tensor,
        old_neglogp: Tensor,
        clip: Tensor,
        value_clip: Tensor,
    ) -> list[Tensor]:
        """The scalars of `loss_names` for a minibatch, within which the advantages are standardised."""
        pi = self.agent.pi
        mean, variance = tf.nn.moments(targets - old_values, [0])
        advantages = (targets - old_values - mean) / (tf.sqrt(variance) + 1e-8)

        log_ratio = old_neglogp - pi.pd.neglogp(actions)
        ratio = tf.exp(log_ratio)
        gains = tf.minimum(advantages * ratio, advantages * tf.clip_by_value(ratio, 1 - clip, 1 + clip))

        clipped_values = old_values + tf.clip_by_value(pi.vf - old_values, -value_clip, value_clip)
        errors = tf.maximum(tf.square(pi.vf - targets), tf.square(clipped_values - targets))

        clipped = tf.cast(tf.abs(ratio - 1) > clip, tf.float32)
        return [tf.reduce_mean(it) for it in (-gains, errors / 2, pi.pd.entropy(), tf.square(log_ratio) / 2, clipped)]

    act_model = train_model = property(lambda self: self.agent.pi)

    def train(
        self,
        lr: float,
        cliprange: float,
        obs: Any,
        returns: Any,
        masks: Any,
        actions: Any,
        values: Any,
        neglogpacs: Any,
        states: Any = None,
    ) -> list[float]:
        """baselines' one step on a minibatch, with observations as `step` takes them. Returns `loss_names`' values."""
        inputs = self.agent.pi.feed(self._as_inputs(obs), states, masks)
        return self.driver.step([*inputs, actions, returns, values, neglogpacs, cliprange, cliprange], lr).tolist()

    def update(self, batch: Batch, rewards: np.ndarray, fraction_left: float) -> dict[str, float]:
        settings = self.settings
        lr, clip = value_at(settings.lr, fraction_left), value_at(settings.cliprange, fraction_left)
        value_clip = clip if settings.cliprange_vf is None else value_at(settings.cliprange_vf, fraction_left)
        inputs, values, _, targets = self.estimate(batch, rewards)

        clips = [clip, value_clip if value_clip >= 0 else NO_CLIPPING]
        if self.agent.pi.S is None and not settings.target_kl:
            how = (settings.noptepochs, len(inputs) // settings.nminibatches, lr, self.shuffles, clips)
            means = self.driver.fit(self._arrays(batch, inputs, targets, values), *how, self.updates_of_one_size)
        else:
            rows = []
            for minibatch in self._minibatches(batch, inputs, targets, values):
                rows.append(self.driver.step([*minibatch, *clips], lr))
                if settings.target_kl and rows[-1][self.loss_names.index("approxkl")] > 1.5 * settings.target_kl:
                    break
            means = np.mean(rows, 0)
        losses = {f"loss/{name}": mean for name, mean in zip(self.loss_names, means.tolist())}

        if self.sil is not None:
            losses["sil_samples"] = self.sil.update(batch, rewards, lr)
        return {**losses, "misc/explained_variance": explained_variance(values, targets)}

    def _arrays(self, batch: Batch, inputs: np.ndarray, targets: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
        """The values for a feed-forward policy's input and for the first four arguments of `losses`."""
        actions = flatten(batch.acts)
        return [inputs, actions, targets, values, self.agent.judge(inputs, actions)[1]]

    def _minibatches(
        self, batch: Batch, inputs: np.ndarray, targets: np.ndarray, values: np.ndarray
    ) -> Iterator[list[np.ndarray]]:
        agent, settings, actions = self.agent, self.settings, flatten(batch.acts)
        epochs, count = settings.noptepochs, settings.nminibatches
        if agent.pi.S is None:
            arrays = self._arrays(batch, inputs, targets, values)
            yield from minibatches(arrays, epochs, len(inputs) // count, self.shuffles)
            return
        # A recurrent policy is trained on the whole sequences of some envs.
        memory, starts = self.initial_state if batch.memory is None else batch.memory, flatten(batch.starts)
        assert memory is not None
        arrays = [inputs, starts, actions, targets, values, agent.judge(inputs, actions, memory, starts)[1]]
        by_env = [array.reshape(len(memory), -1, *array.shape[1:]) for array in arrays]
        for state, *sequences in minibatches([memory, *by_env], epochs, len(memory) // count, self.shuffles):
            observations, *others = [np.concatenate(sequence) for sequence in sequences]
            yield [observations, state, *others]

    @property
    def planned_iterations(self) -> int | None:
        settings = self.settings
        return None if settings.max_episodes else settings.max_iters or settings.total_timesteps // self.n_batch

    @property
    def fraction_left(self) -> float:
        planned = self.planned_iterations
        return super().fraction_left if planned is None else max(0.0, 1 - self.iteration / planned) if planned else 0.0

    def iterate(self) -> Iterator[Learner]:
        """Adds what baselines' ppo2 did around its updates. A command saves in its run folder instead."""
        settings, is_root = self.settings, mpi.world().rank == 0
        if settings.init_fn is not None:
            settings.init_fn()
        for model in super().iterate():
            if settings.update_fn is not None:
                settings.update_fn(self.iteration)
            every = settings.save_interval if settings.checkpoint_dir is None else 0
            if every and is_root and logger.get_dir() and (self.iteration == 1 or self.iteration % every == 0):
                self.save(Path(logger.get_dir() or "", "checkpoints", f"{self.iteration:05}"))
            yield model

    def run_iteration(self) -> dict[str, float]:
        start = time.perf_counter()
        return {**super().run_iteration(), "fps": int(self.n_batch * mpi.world().size / (time.perf_counter() - start))}

    def columns(self, losses: dict[str, float], new_episodes: int) -> dict[str, float]:
        mean_return, mean_length = self.episode_means()
        return {
            **losses,
            "eprewmean": mean_return,
            "eplenmean": mean_length,
            "misc/nupdates": self.iteration,
            "misc/serial_timesteps": self.iteration * self.settings.nsteps,
            "misc/total_timesteps": self.iteration * self.n_batch,
            "misc/time_elapsed": self.seconds,
        }


make_learner = PpoLearner


def learn(*, env: Env, **kwargs: Any) -> Any:
    """Trains on an env or a VecEnv and returns the model. The keywords are the fields of PpoSettings."""
    return PpoLearner(env, Settings.from_kwargs(kwargs)).result()
