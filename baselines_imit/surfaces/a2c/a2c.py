"""A2C, at baselines' path. The code is in algorithms/a2c.py."""

from __future__ import annotations

import inspect
from typing import Any

from baselines_imit.algorithms.a2c import A2c, A2cSettings, make_driver
from baselines_imit.common import set_global_seeds, tf_util
from baselines_imit.common.a2c_util import Scheduler
from baselines_imit.runtime.gym import Env

from ..signatures import with_signature
from . import runner
from .own_model import Policies, run_updates
from .runner import Runner

__all__ = ["Model", "Runner", "Settings", "learn", "make_learner"]

Settings = A2cSettings
make_learner = A2c


class Model(Policies):
    """For a script's own loop. It builds in the default session, in the scope `a2c_model`."""

    def __init__(
        self,
        policy: Any,
        env: Env,
        nsteps: int,
        ent_coef: float = 0.01,
        vf_coef: float = 0.5,
        max_grad_norm: float | None = 0.5,
        lr: float = 7e-4,
        alpha: float = 0.99,
        epsilon: float = 1e-5,
        total_timesteps: int = int(80e6),
        lrschedule: str = "linear",
    ) -> None:
        super().__init__("a2c_model", policy, env.observation_space, env.action_space, env.num_envs, nsteps)
        value_weight = vf_coef * self.value_loss_scale
        settings = A2cSettings(
            ent_coef=ent_coef, vf_coef=value_weight, max_grad_norm=max_grad_norm, alpha=alpha, epsilon=epsilon
        )
        self._driver = make_driver(self.inputs, self.actions, self.pd, self.values, self.params, settings)
        self._learning_rate, self._steps = Scheduler(lr, total_timesteps, lrschedule), 0
        tf_util.initialize()
        self._driver.adam.sync()

    def train(self, obs: Any, states: Any, rewards: Any, masks: Any, actions: Any, values: Any) -> list[float]:
        """One step, in which `rewards` are the returns. Gives the policy loss, the value loss and the entropy."""
        self._steps += len(obs)
        stepsize = self._learning_rate.value_steps(self._steps - 1)
        fed = [*self.feed(obs, states, masks), actions, rewards - values, rewards]
        policy_loss, value_loss, entropy = self._driver.step(fed, stepsize).tolist()
        return [policy_loss, self.value_loss_scale * value_loss, entropy]


@with_signature(
    A2cSettings,
    "network env seed nsteps total_timesteps vf_coef ent_coef max_grad_norm lr lrschedule epsilon alpha gamma "
    "log_interval load_path",
    total_timesteps=int(80e6),
)
def learn(*, env: Env, policy: Any = None, **settings: Any) -> Any:
    """baselines' function. A policy class of 2018, as `policy` or in the network's place, is trained in a `Model`."""
    if policy is None and inspect.isclass(settings.get("network")):
        policy = settings.pop("network")
    if policy is None:
        return A2c.learn(env=env, **settings)
    return _learn_with_policy_class(policy, env, A2cSettings.from_kwargs(settings))


def _learn_with_policy_class(policy: Any, env: Env, settings: A2cSettings) -> Model:
    set_global_seeds(settings.seed)
    names = "nsteps ent_coef vf_coef max_grad_norm lr alpha epsilon total_timesteps lrschedule"
    model = Model(policy, env, **{name: getattr(settings, name) for name in names.split()})
    if settings.load_path is not None:
        model.load(str(settings.load_path))
    rollouts = runner.Runner(env, model, settings.nsteps, settings.gamma)
    run_updates(rollouts, settings.total_timesteps, settings.log_interval)
    return model
