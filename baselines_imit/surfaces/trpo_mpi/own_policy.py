"""`trpo_mpi.learn` for a script that builds its own policy, as until August 2018. `exec` leads here.

Such a policy reads the placeholder `ob`, and has `pd`, `pdtype`, `vpred`, `act` and `get_trainable_variables`.
The policy step is that of algorithms/trpo.py.
"""

from __future__ import annotations

import collections
import time
from types import SimpleNamespace
from typing import Any, Callable, Iterator

import numpy as np

from baselines_imit import logger
from baselines_imit.algorithms.trpo import TrustRegionStep
from baselines_imit.common import explained_variance, tf_util
from baselines_imit.common.dataset import iterbatches
from baselines_imit.common.mpi_adam import MpiAdam
from baselines_imit.common.mpi_util import sync_from_root
from baselines_imit.engine.advantages import standardize
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.tf import tf

from .segments import Segment, add_vtarg_and_adv, flatten_lists, traj_segment_generator

__all__ = ["Progress", "Update", "learn"]


class Update:
    """Builds and initialises the step of `pi`. Variables whose name starts with 'vf' are the value function's."""

    def __init__(self, pi: Any, entcoeff: float, cg_iters: int, cg_damping: float, vf_batch_size: int) -> None:
        self.pi, self.vf_batch_size = pi, vf_batch_size
        session, ob = tf_util.get_session(), tf_util.get_placeholder_cached("ob")
        of_values = [it for it in pi.get_trainable_variables() if it.name.split("/")[1].startswith("vf")]
        of_policy = [it for it in pi.get_trainable_variables() if not it.name.split("/")[1].startswith("vf")]
        if not of_values:
            raise UserError("TRPO needs a value network of its own, in variables whose names start with 'vf'.")
        agent: Any = SimpleNamespace(
            pi=SimpleNamespace(X=ob, pd=pi.pd, pdtype=pi.pdtype),
            trainable=lambda _: of_policy,
            building=tf.name_scope,
            session=session,
        )
        targets = tf.placeholder(tf.float32, [None])
        value_loss = tf.reduce_mean(tf.square(pi.vpred - targets))
        self._value_gradient = tf_util.function([ob, targets], tf_util.flatgrad(value_loss, of_values))
        self._value_adam = MpiAdam(of_values)
        self._policy_step = TrustRegionStep(agent, entcoeff, cg_iters, cg_damping)
        tf_util.initialize()
        sync_from_root(session, tf.global_variables())

    def __call__(self, seg: Segment, max_kl: float, vf_iters: int, vf_stepsize: float) -> None:
        """Updates the policy and the value function, and logs their losses."""
        if hasattr(self.pi, "ob_rms"):
            self.pi.ob_rms.update(seg["ob"])
        logger.logkvs(self._policy_step(seg["ob"], seg["ac"], standardize(seg["adv"], mpi.World()), max_kl))
        how: Any = {"batch_size": self.vf_batch_size, "include_final_partial_batch": False}
        for _ in range(vf_iters):
            for minibatch in iterbatches((seg["ob"], seg["tdlamret"]), **how):
                self._value_adam.update(self._value_gradient(*minibatch), vf_stepsize)
        logger.logkv("ev_tdlam_before", explained_variance(seg["vpred"], seg["tdlamret"]))


class Progress:
    """Counts the finished episodes of all ranks. Iterating gives each iteration's number until the limit is met."""

    def __init__(self, max_timesteps: float, max_episodes: int, max_iters: int, window: int = 40) -> None:
        """The logged means are over the last `window` episodes."""
        self._limits = np.array([max_timesteps, max_episodes, max_iters])
        if np.count_nonzero(self._limits > 0) != 1:
            raise UserError("Give exactly one of max_timesteps, max_episodes and max_iters.")
        self.timesteps_so_far = self.episodes_so_far = self.iters_so_far = 0
        self._recent: dict[str, Any] = collections.defaultdict(lambda: collections.deque(maxlen=window))
        self._started = time.monotonic()

    def counts(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in ("timesteps_so_far", "episodes_so_far", "iters_so_far")}

    def __iter__(self) -> Iterator[int]:
        while not np.any((self._limits > 0) & (list(self.counts().values()) >= self._limits)):
            yield self.iters_so_far
            self.iters_so_far += 1

    def log(self, **episodes: list[float]) -> None:
        """Writes the iteration's row. Each keyword, `EpLenMean` among them, has a value for each ended episode."""
        world = mpi.world()
        gathered = world.allgather(episodes)
        pooled = {name: flatten_lists(theirs[name] for theirs in gathered) for name in episodes}
        for name, values in pooled.items():
            self._recent[name].extend(values)
            logger.logkv(name, np.mean(self._recent[name] or np.nan))
        self.episodes_so_far += len(pooled["EpLenMean"])
        self.timesteps_so_far += sum(pooled["EpLenMean"])
        logger.logkvs({"EpisodesSoFar": self.episodes_so_far, "TimestepsSoFar": self.timesteps_so_far})
        logger.logkvs({"EpThisIter": len(pooled["EpLenMean"]), "TimeElapsed": time.monotonic() - self._started})
        if world.rank == 0:
            logger.dumpkvs()


def learn(
    env: Env,
    policy_fn: Any = None,
    *,
    timesteps_per_batch: int,
    max_kl: float,
    cg_iters: int,
    gamma: float,
    lam: float,
    entcoeff: float = 0.0,
    cg_damping: float = 1e-2,
    vf_stepsize: float = 3e-4,
    vf_iters: int = 3,
    max_timesteps: float = 0,
    max_episodes: int = 0,
    max_iters: int = 0,
    callback: Callable[..., Any] | None = None,
    policy_func: Any = None,
) -> Any:
    """`policy_fn(name, ob_space, ac_space)`, earlier called `policy_func`, builds the policy, which is returned."""
    progress = Progress(max_timesteps, max_episodes, max_iters)
    pi = (policy_fn or policy_func)("pi", env.observation_space, env.action_space)
    update = Update(pi, entcoeff, cg_iters, cg_damping, vf_batch_size=64)
    segments = traj_segment_generator(pi, env, timesteps_per_batch, stochastic=True)
    for _ in progress:
        if callback is not None:
            callback({**locals(), **progress.counts()}, globals())
        seg = next(segments)
        add_vtarg_and_adv(seg, gamma, lam)
        update(seg, max_kl, vf_iters, vf_stepsize)
        progress.log(EpLenMean=seg["ep_lens"], EpRewMean=seg["ep_rets"])
    return pi
