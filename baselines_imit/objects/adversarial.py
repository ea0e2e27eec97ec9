"""Adversarial imitation as objects, with the arguments and methods of the imitation library.

They drive the same discriminators, round and loop as `--alg=gail`, one round or one half of a round at a time.
"""

from __future__ import annotations

import warnings
from typing import Any, Callable, ClassVar, Mapping

import numpy as np

from baselines_imit import logger
from baselines_imit.algorithms.airl import IMITATIONS_NETWORK, AirlDiscriminator
from baselines_imit.algorithms.gail import Discriminator
from baselines_imit.demos.pairs import Pairs
from baselines_imit.demos.transitions import Transitions
from baselines_imit.engine.adversarial import Adversary
from baselines_imit.engine.adversarial_settings import RoundSettings
from baselines_imit.engine.base_learner import BaseLearner, Metrics
from baselines_imit.engine.discriminator.expert_data import as_pairs
from baselines_imit.engine.discriminator.inputs import is_convolutional
from baselines_imit.engine.discriminator.optimizers import make_optimizer
from baselines_imit.engine.discriminator.reward_file import RewardFn, save_reward
from baselines_imit.engine.discriminator.wrappers import RewardVecEnvWrapper
from baselines_imit.engine.settings import TrainingSettings, import_named_modules
from baselines_imit.engine.workspace import Workspace
from baselines_imit.envs.raw import beneath_scaling
from baselines_imit.objects.expert_sources import expert_source
from baselines_imit.objects.generators import as_generator
from baselines_imit.runtime import mpi, spaces
from baselines_imit.runtime.errors import UserError, did_you_mean
from baselines_imit.runtime.gym import Env, Space
from baselines_imit.runtime.settings import value_at
from baselines_imit.runtime.tf import tf
from baselines_imit.storage.files import PathLike, user_path
from baselines_imit.storage.log_formats import TensorBoardOutputFormat

__all__ = ["AIRL", "GAIL", "AdversarialTrainer", "DiscrimNetAIRL", "DiscrimNetGAIL"]


class DiscrimNetGAIL(Discriminator):
    """A discriminator that builds itself. The keywords are its Settings, whose `defaults` are the library's."""

    kind: ClassVar[str] = "gail"
    defaults: Mapping[str, Any] = {
        "classifier_network": IMITATIONS_NETWORK,
        "classifier_output_gain": 1.0,
        "classifier_loss": "mean",
        "use_classifier_logsumexp": False,
        "classifier_entcoeff": 0.0,
        "classifier_clip_actions": True,
    }

    def __init__(self, observation_space: Space, action_space: Space, seed: int | None = 0, **settings: Any) -> None:
        known = self.Settings.spellings()
        for name in set(settings) - set(known):
            raise UserError(f"Unknown setting '{name}' for {type(self).__name__}.{did_you_mean(name, known)}")
        import_named_modules(settings)
        values = self.Settings(**{**self.defaults, **self.Settings.canonical(settings)})
        spaces.check_supported(observation_space, action_space)
        self.workspace = Workspace(seed, small=not is_convolutional(values.classifier_network))
        with self.workspace.building("discriminator"):
            super().__init__(spaces.as_box(observation_space), action_space, values)

    @classmethod
    def standalone(cls, ob_space: Space, ac_space: Space, settings: Any) -> DiscrimNetGAIL:
        return cls(ob_space, ac_space, **{name: getattr(settings, name) for name in settings.declared()})

    def save(self, path: PathLike) -> None:
        """For `load_reward`."""
        save_reward(path, self)


class DiscrimNetAIRL(DiscrimNetGAIL, AirlDiscriminator):
    """The keywords are the fields of AirlDiscriminatorSettings."""

    kind: ClassVar[str] = "airl"


class AdversarialTrainer:
    """A round is `train_gen` and then `train_disc`. docs/imitation.md describes the arguments.

    `gen_policy` is a PPO2, TRPO or COPOS object, or with TensorFlow 1 a model of stable-baselines. It is moved to
    `venv`. Rewards and discriminators take raw observations, whatever normalises them for the generator.
    """

    def __init__(
        self,
        venv: Env,
        gen_policy: Any = None,
        discrim: Any = None,
        expert_demos: Any = None,
        expert_batch_size: int | None = None,
        n_disc_updates_per_round: int | None = None,
        *,
        gen_algo: Any = None,
        expert_data: Any = None,
        log_dir: PathLike = "output/",
        disc_batch_size: int | None = None,
        disc_minibatch_size: int | None = None,
        disc_opt_cls: Any = "adam",
        disc_opt_kwargs: Mapping[str, Any] | None = None,
        gen_replay_buffer_capacity: int | None = None,
        normalize_obs: bool = True,
        normalize_reward: bool = True,
        init_tensorboard: bool = False,
        init_tensorboard_graph: bool = False,
        debug_use_ground_truth: bool = False,
    ) -> None:
        self.gen_policy = self.gen_algo = _one_of(gen_policy=gen_policy, gen_algo=gen_algo)
        data = _one_of(expert_demos=expert_demos, expert_data=expert_data)
        size, steps = _batch_sizes(expert_batch_size, n_disc_updates_per_round, disc_batch_size, disc_minibatch_size)
        self.expert_batch_size, self.n_disc_updates_per_round = size, steps
        if not isinstance(discrim, DiscrimNetGAIL):
            raise UserError(f"discrim must be a DiscrimNetGAIL or a DiscrimNetAIRL, not {discrim!r}.")
        self.venv, self.discrim, self.debug_use_ground_truth = venv, discrim, debug_use_ground_truth
        raw = beneath_scaling(venv)[0]
        ours = [spaces.summary(discrim.ob_space), spaces.summary(discrim.ac_space)]
        theirs = [spaces.summary(raw.observation_space), spaces.summary(raw.action_space)]
        if ours != theirs:
            raise UserError(f"The discriminator is for the spaces {ours}, but the env has {theirs}. Make it for these.")

        streams = discrim.workspace.streams
        timeouts_end = not getattr(self.gen_policy, "bootstrap_timeouts", False)
        expert, available = expert_source(data, raw, discrim, size, streams.own("expert"), timeouts_end)
        if available is not None and expert_batch_size is not None and size > available:
            raise UserError(f"expert_batch_size is {size}, but there are only {available} expert steps. Lower it.")
        if available is not None and expert_batch_size is None and size * steps // 2 > available:
            warnings.warn(
                f"Half of disc_batch_size, {size * steps // 2}, is more than the {available} expert steps. Lower it, "
                "or record more.",
                RuntimeWarning,
                stacklevel=2,
            )

        self.reward_train: RewardFn | None = None if debug_use_ground_truth else self._reward_train
        self.reward_test: RewardFn | None = None if debug_use_ground_truth else self._reward_test
        self.venv_test = raw if self.reward_test is None else RewardVecEnvWrapper(raw, self.reward_test)
        self._generator = as_generator(self.gen_policy, venv, self.reward_train, normalize_obs, normalize_reward)
        self.venv_train, self.venv_train_norm = self._generator.venv_train, self._generator.venv_train_norm
        self.gen_batch_size = self._generator.n_batch

        kwargs = dict(disc_opt_kwargs or {})
        capacity = self.gen_batch_size if gen_replay_buffer_capacity is None else gen_replay_buffer_capacity
        settings = RoundSettings(
            d_batch_size=size,
            d_step=steps,
            d_stepsize=kwargs.pop("learning_rate", kwargs.pop("lr", 1e-3)),
            gen_replay_buffer_capacity=capacity,
            debug_use_ground_truth=debug_use_ground_truth,
        )
        with discrim.workspace.building("optimizer"):
            discrim.adam = make_optimizer(discrim.adam.var_list, disc_opt_cls, kwargs)
        self._adversary = Adversary(self._generator, discrim, expert, settings, streams.own("discriminator"))
        self._fraction_left, self._board = 1.0, None
        if (init_tensorboard or init_tensorboard_graph) and mpi.world().rank == 0:
            folder = user_path(log_dir) / "summary"
            self._board = TensorBoardOutputFormat(folder, step_of=lambda: self._generator.num_timesteps)
            if init_tensorboard_graph:
                with discrim.workspace.building("summary"):
                    tf.summary.FileWriter(
                        str(folder), discrim.workspace.session.graph, filename_suffix=".graph"
                    ).close()

    def _pairs(self, obs: Any, acts: Any, next_obs: Any, dones: Any) -> Pairs:
        obs, next_obs = (spaces.as_batch(self.discrim.ob_space, it) for it in (obs, next_obs))
        return as_pairs(Transitions(obs, acts, None, next_obs, dones))

    def _reward_train(self, obs: Any, acts: Any, next_obs: Any, dones: Any) -> np.ndarray:
        return self._adversary.reward(self._pairs(obs, acts, next_obs, dones))

    def _reward_test(self, obs: Any, acts: Any, next_obs: Any, dones: Any) -> np.ndarray:
        return self.discrim.transferable_reward(self._pairs(obs, acts, next_obs, dones))

    def train_gen(self, total_timesteps: int | None = None) -> dict[str, float]:
        """Updates the generator on the batches that fit in `total_timesteps`, or on one. Returns its metrics."""
        for _ in range(self._rounds_in(self.gen_batch_size if total_timesteps is None else total_timesteps)):
            metrics = self._adversary.train_generator(self._fraction_left)
        if self.debug_use_ground_truth:
            return metrics
        return {**metrics, "learned_reward": float(mpi.world().mean(self._adversary.mean_reward))}

    def train_disc(self) -> dict[str, float]:
        """One round's steps of the discriminator. Returns the means of their metrics."""
        return _in_imitations_names(self._adversary.train_discriminator(self._fraction_left))

    def _sides(self, gen_samples: Any, expert_samples: Any) -> list[Pairs]:
        size, adversary = self.expert_batch_size, self._adversary
        given = [it if it is None else Transitions.of(it) for it in (gen_samples, expert_samples)]
        sides = [
            draw(size) if it is None else self._pairs(it.obs, it.acts, it.next_obs, it.dones)
            for it, draw in zip(given, (adversary.draw_policy, adversary.expert.draw))
        ]
        return [adversary.judged(side) for side in sides]

    def train_disc_step(self, *, gen_samples: Any = None, expert_samples: Any = None) -> dict[str, float]:
        """One step, on transitions that are drawn unless they are given."""
        sides, adversary = self._sides(gen_samples, expert_samples), self._adversary
        self.discrim.update_statistics(*sides)
        learning_rate = value_at(adversary.settings.d_stepsize, self._fraction_left)
        columns = self.discrim.step(sides[0], sides[1], learning_rate, adversary.rng)
        return _in_imitations_names(adversary.named(columns))

    def eval_disc_loss(self, *, gen_samples: Any = None, expert_samples: Any = None) -> float:
        """The mean cross-entropy, with no step."""
        columns = self.discrim.columns(*self._sides(gen_samples, expert_samples))
        return _in_imitations_names(self._adversary.named(columns))["disc_xent_loss"]

    def _rounds_in(self, total_timesteps: float) -> int:
        rounds = int(total_timesteps) // (self.gen_batch_size * mpi.world().size)
        if total_timesteps < self.gen_batch_size:
            raise UserError(
                f"total_timesteps is {total_timesteps}, but one batch takes {self.gen_batch_size}. Raise it."
            )
        return max(1, rounds)

    def train(self, total_timesteps: float, callback: Callable[[int], Any] | None = None) -> None:
        """Whole rounds, within `total_timesteps` over all ranks. `callback` gets each one's number, from 0.

        Schedules run over this call. Rows go to the logger, if one is configured.
        """
        for rounds in _Rounds(self, self._rounds_in(total_timesteps)).iterate():
            if callback is not None:
                callback(rounds.iteration - 1)
        self._fraction_left = 1.0


class _Rounds(BaseLearner):
    """One call of `AdversarialTrainer.train`, as the loop drives it. The generator keeps the counters."""

    def __init__(self, trainer: AdversarialTrainer, count: int) -> None:
        super().__init__(TrainingSettings(max_iters=count), None)
        self.face = self._trainer = trainer

    def announce(self) -> None:
        pass

    def run_iteration(self) -> Metrics:
        self._trainer._fraction_left = self.fraction_left
        halves = {"gen": self._trainer.train_gen(), "disc": self._trainer.train_disc()}
        return {f"mean/{half}/{name}": value for half, metrics in halves.items() for name, value in metrics.items()}

    def columns(self, losses: Metrics, new_episodes: int) -> Metrics:
        return losses

    def log(self, row: Metrics) -> None:
        if self._trainer._board is not None:
            self._trainer._board.writekvs(row)
        if logger.Logger.CURRENT is not None:
            super().log(row)


class GAIL(AdversarialTrainer):
    """Makes its discriminator, from `discrim_kwargs`."""

    discrim_class: type[DiscrimNetGAIL] = DiscrimNetGAIL

    def __init__(
        self,
        venv: Env,
        expert_data: Any = None,
        gen_policy: Any = None,
        *,
        discrim_kwargs: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        discrim = self.discrim_class(venv.observation_space, venv.action_space, **(discrim_kwargs or {}))
        super().__init__(venv, gen_policy, discrim, expert_data=expert_data, **kwargs)


class AIRL(GAIL):
    """`reward_net_kwargs`, such as {"use_action": False}, join `discrim_kwargs`."""

    discrim_class = DiscrimNetAIRL

    def __init__(self, *args: Any, reward_net_kwargs: Mapping[str, Any] | None = None, **kwargs: Any) -> None:
        settings = {**(reward_net_kwargs or {}), **(kwargs.pop("discrim_kwargs", None) or {})}
        super().__init__(*args, discrim_kwargs=settings, **kwargs)


def _one_of(**spellings: Any) -> Any:
    given = [value for value in spellings.values() if value is not None]
    if len(given) != 1:
        raise UserError(f"Give one of {' and '.join(spellings)}, which are the same argument.")
    return given[0]


def _batch_sizes(
    expert_batch: int | None, updates: int | None, batch: int | None, minibatch: int | None
) -> tuple[int, int]:
    """The samples of the policy, and of the expert, in a step, and the steps in a round."""
    if expert_batch is not None:
        if batch is not None or minibatch is not None:
            raise UserError("Give expert_batch_size, or disc_batch_size and disc_minibatch_size, but not both forms.")
        if expert_batch <= 0 or (updates is not None and updates <= 0):
            raise UserError("expert_batch_size and n_disc_updates_per_round must be positive.")
        return expert_batch, updates or 2
    if updates is not None:
        raise UserError("n_disc_updates_per_round goes with expert_batch_size. Give that too.")
    batch, minibatch = 2048 if batch is None else batch, 256 if minibatch is None else minibatch
    if minibatch <= 0 or batch <= 0 or minibatch % 2 or batch % minibatch:
        raise UserError(f"disc_minibatch_size ({minibatch}) must be even and divide disc_batch_size ({batch}).")
    return minibatch, batch // minibatch


def _in_imitations_names(row: dict[str, float]) -> dict[str, float]:
    gen, expert = row["generator_acc"], row["expert_acc"]
    return {
        "disc_xent_loss": row["disc_loss"] / 2,
        "disc_acc": (gen + expert) / 2,
        "disc_acc_gen": gen,
        "disc_acc_expert": expert,
        "disc_entropy": row["disc_entropy"],
        "disc_proportion_expert_pred": (1 - gen + expert) / 2,
    }
