from __future__ import annotations

from dataclasses import dataclass

from baselines_imit.adversarial.settings import AdversarialSettings
from baselines_imit.core.errors import UserError
from baselines_imit.core.settings import setting, with_default
from baselines_imit.trpo_mpi.settings import TrpoSettings


@dataclass
class BgailSettings(AdversarialSettings, TrpoSettings):
    whole_episodes: bool = with_default(TrpoSettings, "whole_episodes", True)
    vf_batch_size: int = with_default(TrpoSettings, "vf_batch_size", 1000)
    save_path: str | None = setting(
        None, "The folder for the models; on the command line, for the logs too unless log_path is given."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.checkpoint_dir = self.checkpoint_dir or self.save_path
        if self.d_split and self.d_step > self.timesteps_per_batch:
            raise UserError(
                f"A batch of {self.timesteps_per_batch} steps cannot be split among d_step={self.d_step} steps. "
                "Lower d_step, or raise timesteps_per_batch."
            )
