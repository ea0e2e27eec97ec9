from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from baselines_imit.adversarial.settings import AdversarialSettings
from baselines_imit.formats.model_file import ModelFile
from baselines_imit.runtime.settings import setting, with_default
from baselines_imit.trpo_mpi.settings import TrpoSettings


@dataclass
class BgailPaths(AdversarialSettings):
    has_bgail_paths: ClassVar[bool] = True

    load_path: str | ModelFile | None = setting(None, "Evaluate this model instead of training.")
    save_path: str | None = setting(
        None, "The folder for the models; on the command line, for the logs too unless log_path is given."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.checkpoint_dir = self.checkpoint_dir or self.save_path


@dataclass
class BgailSettings(BgailPaths, TrpoSettings):
    whole_episodes: bool = with_default(TrpoSettings, "whole_episodes", True)
    vf_batch_size: int = with_default(TrpoSettings, "vf_batch_size", 1000)
