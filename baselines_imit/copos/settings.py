from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, TypeVar

from baselines_imit.runtime import spaces
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env, Space
from baselines_imit.runtime.settings import Schedule, setting, with_default
from baselines_imit.trpo_mpi.settings import TrpoSettings

S = TypeVar("S", bound="CoposSettings")


@dataclass
class CoposSettings(TrpoSettings):
    timesteps_per_batch: int = with_default(TrpoSettings, "timesteps_per_batch", 2048)
    lam: float = with_default(TrpoSettings, "lam", 0.98)
    max_kl: Schedule = setting(
        0.01, "The bound on the mean KL divergence of a policy step.", above=0, aliases=["epsilon"]
    )
    cg_damping: float = with_default(TrpoSettings, "cg_damping", 0.1)
    vf_stepsize: Schedule = with_default(TrpoSettings, "vf_stepsize", 1e-3)
    vf_iters: int = with_default(TrpoSettings, "vf_iters", 5)

    beta: float | str = setting(
        "auto",
        "The entropy lost in each iteration: exactly for Box actions, at most for Discrete ones. 0 leaves it free. "
        "'auto', or a negative number, plans a line from the first entropy to its negative.",
        words=["auto"],
    )
    TRPO: bool = setting(False, "Take TRPO's step instead, with the same policy.")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.beta = "auto" if isinstance(self.beta, str) or self.beta < 0 else self.beta
        if self.observation_dependent_var:
            raise UserError(
                "COPOS's Gaussian has a variance that ignores the state. Leave observation_dependent_var out."
            )
        if (
            self.beta == "auto"
            and not self.TRPO
            and (self.max_episodes or (self.whole_episodes and self.total_timesteps))
        ):
            raise UserError("beta=auto needs to know the number of iterations. Give max_iters, or a number for beta.")

    def head(self) -> dict[str, Any]:
        return {**super().head(), "copos": True}

    def first_entropy(self, ac_space: Space) -> float:
        if spaces.is_discrete(ac_space):
            return math.log(ac_space.n)
        return ac_space.shape[0] * math.log(self.init_std * math.sqrt(2 * math.pi * math.e))

    def with_inputs(self: S, env: Env) -> S:
        settings = super().with_inputs(env)
        if spaces.kind(env.action_space) not in ("Box", "Discrete"):
            raise UserError(f"COPOS needs Box or Discrete actions, not {env.action_space}. Use trpo_mpi or ppo2.")
        if self.beta == "auto" and not self.TRPO and self.first_entropy(env.action_space) <= 0:
            raise UserError("beta=auto needs a positive first entropy. Raise init_std, or give a number for beta.")
        return settings
