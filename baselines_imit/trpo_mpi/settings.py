from __future__ import annotations

from dataclasses import dataclass
from typing import TypeVar

from baselines_imit.engine.on_policy import OnPolicySettings
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.settings import Schedule, setting

S = TypeVar("S", bound="TrpoSettings")


@dataclass
class TrpoSettings(OnPolicySettings):
    timesteps_per_batch: int = setting(1024, "Env steps for each policy update, on each rank.", at_least=2)
    whole_episodes: bool = setting(False, "Let each batch run on to the end of an episode. Needs one env a rank.")

    pool_advantages: bool = setting(False, "Standardise advantages over all ranks together instead of on each.")

    max_kl: Schedule = setting(0.001, "The bound on the mean KL divergence of a policy step.", above=0)
    cg_iters: int = setting(10, "Conjugate-gradient steps.", at_least=1)
    cg_damping: float = setting(1e-2, "Added to the diagonal of the Fisher matrix.", at_least=0)

    vf_stepsize: Schedule = setting(3e-4, "Adam's step size for the value function.", at_least=0)
    vf_iters: int = setting(3, "Passes over the batch to fit the value function.", at_least=0)
    vf_batch_size: int = setting(64, "The value function's minibatch, on each rank.", at_least=1)
    sil_lr: Schedule = setting(3e-4, "Adam's step size for self-imitation.", at_least=0, aliases=["lr"])

    def batch_size(self, num_env: int) -> int:
        return self.timesteps_per_batch

    def with_inputs(self: S, env: Env) -> S:
        num_env = getattr(env, "num_envs", 1)
        if self.whole_episodes and num_env > 1:
            raise UserError("whole_episodes needs one env a rank. Leave num_env out, or give whole_episodes=False.")
        if self.timesteps_per_batch % num_env:
            raise UserError(
                f"timesteps_per_batch ({self.timesteps_per_batch}) is shared among the {num_env} envs of a rank. "
                "Make it a multiple of num_env."
            )
        return super().with_inputs(env)
