from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Callable, ClassVar, TypeVar

from baselines_imit.common.models import Network
from baselines_imit.engine.on_policy import OnPolicySettings
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.settings import Schedule, setting, with_default

S = TypeVar("S", bound="PpoSettings")


@dataclass
class PpoSettings(OnPolicySettings):
    trains_recurrent: ClassVar[bool] = True

    total_timesteps: int = setting(
        0, "Stop before this many env steps are passed, on each rank.", at_least=0, aliases=["num_timesteps"]
    )
    value_network: Network | str = with_default(OnPolicySettings, "value_network", "shared")
    save_interval: int = with_default(OnPolicySettings, "save_interval", 0)
    log_interval: int = with_default(OnPolicySettings, "log_interval", 10)
    lam: float = with_default(OnPolicySettings, "lam", 0.95)

    nsteps: int = setting(2048, "Steps of each env in a batch.", at_least=1, aliases=["n_steps"])
    nminibatches: int = setting(4, "Minibatches in each pass over the batch.", at_least=1)
    noptepochs: int = setting(4, "Passes over the batch.", at_least=1)
    lr: Schedule = setting(3e-4, "Adam's step size.", at_least=0, aliases=["learning_rate"])
    cliprange: Schedule = setting(0.2, "How far the probability ratio may leave 1.", at_least=0)
    cliprange_vf: Schedule | None = setting(None, "How far values may move. None: cliprange. Below 0: any distance.")
    vf_coef: float = setting(0.5, "The weight of the value loss.", at_least=0)
    max_grad_norm: float | None = setting(0.5, "The gradient is clipped to this norm; None does not clip.", above=0)
    target_kl: float | None = setting(
        None, "End an update after the first minibatch whose approxkl is over 1.5 times this.", above=0
    )
    mpi_rank_weight: float = setting(1.0, "This rank's weight in the mean gradient.", at_least=0)
    save_path: str | None = setting(None, "A file for the last model.")

    init_fn: Callable[[], Any] | None = field(default=None, repr=False)  # called before the first update
    update_fn: Callable[[int], Any] | None = field(default=None, repr=False)  # after each, with its number from 1
    model_fn: Any = field(default=None, repr=False)
    comm: Any = field(default=None, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.model_fn is not None:
            raise UserError("model_fn is not supported. To change the loss, subclass PpoLearner and override `losses`.")
        if self.comm is not None and self.comm.Get_size() != mpi.world().size:
            raise UserError("ppo2 trains on all ranks of the job, not on a part of them. Leave comm out.")
        if self.network.is_recurrent and self.value_network == "copy":
            raise UserError("A recurrent network cannot be copied for the values. Give --value_network=shared.")

    def batch_size(self, num_env: int) -> int:
        return self.nsteps * num_env

    def with_inputs(self: S, env: Env) -> S:
        self.check_minibatches(getattr(env, "num_envs", 1), self.network.is_recurrent)
        return super().with_inputs(env)

    def check_minibatches(self, num_env: int, recurrent: bool) -> None:
        if recurrent and num_env % self.nminibatches:
            raise UserError(
                f"A recurrent policy's minibatches hold whole envs, so nminibatches ({self.nminibatches}) must divide "
                f"num_env ({num_env}). Change either."
            )
        if self.batch_size(num_env) % self.nminibatches:
            raise UserError(
                f"nminibatches ({self.nminibatches}) must divide the batch of nsteps x num_env = {self.nsteps} x "
                f"{num_env} steps. Change any of them."
            )
