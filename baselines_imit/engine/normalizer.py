"""A learner's use of VecNormalize: the same statistics, but updated once an iteration and shared by all ranks."""

from __future__ import annotations

import copy
import weakref
from typing import Any

import numpy as np

from baselines_imit.common.vec_env import VecNormalize
from baselines_imit.engine.advantages import linear_recurrence
from baselines_imit.engine.collector import flatten
from baselines_imit.envs.raw import beneath_scaling
from baselines_imit.runtime import mpi, notices
from baselines_imit.runtime.gym import Env

__all__ = ["Normalizer"]

_normalizers: weakref.WeakSet[Normalizer] = weakref.WeakSet()


class Normalizer:
    """Adopts the VecNormalize that it is given, or holds one that is switched off.

    `raw_env` is the env beneath, flattened if its observations are not a Box. All ranks start from rank 0's statistics.

    Statistics have one owner. When another model adopts the `given` wrapper, this one continues with a private copy as
    its `wrapper`, and takes the given one back when it next trains.
    """

    def __init__(self, env: Env) -> None:
        self.raw_env, found = beneath_scaling(env)
        self.adopted = found is not None
        self.wrapper = self.given = found or VecNormalize(self.raw_env, ob=False, ret=False)
        self.returns = np.zeros(self.raw_env.num_envs)  # discounted, of the running episodes
        self._displace_other_owners()
        _normalizers.add(self)
        state, were_loaded = mpi.world().from_root(lambda: (self.state(), self.wrapper.has_loaded_statistics))
        self.wrapper.set_statistics(state)
        if not were_loaded:
            self.wrapper.mark_as_fitted()

    def _displace_other_owners(self) -> None:
        for other in list(_normalizers):
            theirs = other.wrapper
            shares_statistics = theirs.ob_rms is not None and theirs.ob_rms is self.given.ob_rms
            if other is not self and (theirs is self.given or shares_statistics):
                other.wrapper = copy.copy(theirs)
                other.wrapper.ob_rms, other.wrapper.ret_rms = copy.deepcopy((theirs.ob_rms, theirs.ret_rms))

    def _take_back(self) -> None:
        if self.wrapper is not self.given:
            own = self.state()
            self._displace_other_owners()
            self.wrapper = self.given
            self.start_from(own, "The model that continues training")

    def start_from(self, saved: dict[str, Any], model: str, is_complete: bool = True, has_filter: bool = False) -> None:
        """Takes the statistics that some weights were trained with, unless the user has loaded others into the env.

        `model` names those weights in warnings. Where `saved` has no observation statistics, `is_complete` says that
        there were none: another project's file does not tell. `has_filter` says that the graph normalises its inputs.
        """
        wrapper = self.wrapper
        is_on = wrapper.ob_scaling() is not None
        if saved["ob_rms"] is not None:
            if not (is_on and wrapper.has_loaded_statistics):
                self.restore(saved)
            elif _are_close(self.state()["ob_rms"], saved["ob_rms"]):
                wrapper.set_statistics(saved)
            else:
                notices.warn(
                    f"{model} has observation statistics of its own, but the other ones that were loaded into the "
                    "VecNormalize stay in force. To use the model's, give it a new VecNormalize or none."
                )
                self._take_returns(saved)
        elif is_complete and has_filter:
            kept = wrapper.ob_rms  # were it None, giving the wrapper statistics later would switch it on
            self.restore(saved)
            wrapper.ob_rms, wrapper.norm_obs = kept, False
        elif is_on and (wrapper.has_loaded_statistics if is_complete else wrapper.has_statistics):
            if is_complete:
                notices.warn(
                    f"{model} was saved without observation statistics, and now takes those that were loaded into the "
                    "VecNormalize. If it was trained on raw observations, give it an env without them."
                )
            self._take_returns(saved)
        else:
            if is_on and self.adopted:
                notices.warn(
                    f"{model} has no observation statistics, so the VecNormalize around its env passes observations "
                    "on raw. Load statistics into the VecNormalize, or set its norm_obs to True to fit new ones."
                )
            self.restore(saved)

    def _take_returns(self, saved: dict[str, Any]) -> None:
        """Only into a wrapper that has no statistics of returns yet."""
        returns = self.wrapper.ret_rms
        if returns is not None and returns.count < 1 and saved["ret_rms"] is not None:
            returns.restore(saved["ret_rms"])

    def normalize(self, obs: np.ndarray) -> np.ndarray:
        scaling = self.wrapper.ob_scaling()
        return obs if scaling is None else scaling(obs)

    def update_observations(self, obs: np.ndarray) -> None:
        """`obs`: [N, ...], raw."""
        self._take_back()
        if self.wrapper.ob_rms is not None and self.wrapper.training:
            self.wrapper.ob_rms.update_pooled(obs, mpi.world())
            self.wrapper.mark_as_fitted()

    def scale_rewards(self, rewards: np.ndarray, dones: np.ndarray) -> np.ndarray:
        """Updates the spread of the discounted return, then divides by it. Both arrays are [T, num_env]."""
        self._take_back()
        if self.wrapper.ret_rms is not None and self.wrapper.training:
            goes_on = np.vstack([np.ones_like(dones[:1]), ~dones[:-1]])
            returns = linear_recurrence(rewards, self.wrapper.gamma * goes_on, self.returns)
            self.returns = returns[-1] * ~dones[-1]
            self.wrapper.ret_rms.update_pooled(flatten(returns), mpi.world())
        return self.wrapper.normalize_reward(rewards)

    def reward_scale(self) -> float:
        """What `scale_rewards` multiplies by, before it clips."""
        rms = self.wrapper.ret_rms
        return 1.0 if rms is None or not self.wrapper.norm_reward else float(rms.var + self.wrapper.epsilon) ** -0.5

    def state(self) -> dict[str, Any]:
        return self.wrapper.statistics()

    def restore(self, state: dict[str, Any]) -> None:
        self.wrapper.set_statistics(state)
        if state["ob_rms"] is not None:
            self.wrapper.mark_as_fitted()


def _are_close(ours: dict[str, Any], theirs: dict[str, Any]) -> bool:
    return all(np.allclose(ours[name], theirs[name], rtol=1e-5, atol=1e-8) for name in ("mean", "var"))
