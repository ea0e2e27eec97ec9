"""The flags of a run that belong to no learner."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any, ClassVar

from baselines_imit import registry
from baselines_imit.common.cmd_util import RunFlags
from baselines_imit.engine.discriminator.reward_file import REWARD_TYPES
from baselines_imit.runs.environment import EnvOptions
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.settings import setting
from baselines_imit.storage import log_formats

__all__ = ["RunOptions"]


@dataclass
class RunOptions(EnvOptions, RunFlags):
    heading: ClassVar[str] = "The run"

    env: str = setting(
        "Hopper-v2",
        "The env's id, or module:Id. Only the imitation learners have a default. bc with a file of demonstrations has "
        "'none'.",
        aliases=["env_name", "env_id"],
        main=True,
    )
    alg: str = setting(
        "gail",
        f"The learner, which must be given: {', '.join(registry.LEARNERS)}, or your own as module:Class.",
        main=True,
    )
    preset: str | None = setting(
        None, "The named settings that the others are laid over. None: the learner's first.", main=True
    )
    config: str | None = setting(
        None, "A YAML or JSON file of settings, such as a run's config.json. Flags win over it.", main=True
    )
    modules: str | None = setting(
        None, "Modules to import first, with commas: those that define what a loaded model or reward names."
    )
    clip_actions: bool = setting(True, "Clip Box actions to their bounds before the env sees them, while training.")
    parallel: bool | None = setting(
        None,
        "Run each of several envs in a process of its own. None: yes, but the built-in tasks run on threads. "
        "False also keeps the whole run on one thread.",
    )
    stats: str | None = setting(None, "A file of statistics for the model that is loaded, in place of its own.")
    reward_delay: int = setting(1, "Train on rewards that are summed and given once in this many steps.", at_least=1)
    reward_type: str | None = setting(
        None,
        "Train on a saved reward instead of the env's. None: DiscrimNet if reward_path is given.",
        choices=REWARD_TYPES,
    )
    reward_path: str | None = setting(None, "That reward's file, or the folder of the run that learned it.")
    eval_only: bool = setting(
        False, "Evaluate the model of load_path, or else the run folder's last, and train nothing."
    )
    resume: bool | str = setting(
        False,
        "Resume the run in the run folder. 'auto' also starts it if there is none, as a job script needs.",
        words=["auto"],
        main=True,
    )
    log_format: str | None = setting(
        None,
        f"A comma-separated list from {', '.join(log_formats.FORMATS)}. None: OPENAI_LOG_FORMAT, or else "
        "stdout,log,csv, with a progress bar for the tables on a terminal.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.log_format = self.log_format or os.environ.get("OPENAI_LOG_FORMAT") or None
        log_formats.check_formats(self.log_formats or [])
        self.reward_type = self.reward_type or (None if self.reward_path is None else "DiscrimNet")
        if self.reward_type is not None and (self.reward_scale != 1 or self.reward_delay != 1):
            raise UserError("reward_scale and reward_delay change the env's reward, not a saved one. Leave them out.")
        if self.gamestate is not None:
            raise UserError("gamestate belongs to retro games, which are not supported. Leave it out.")

    @property
    def log_formats(self) -> list[str] | None:
        return None if self.log_format is None else _listed(self.log_format)

    @property
    def module_names(self) -> list[str]:
        return _listed(self.modules or "")

    def without_effect(self, settings: Any) -> dict[str, str]:
        """The options that nothing reads with these settings of a learner, each with the reason."""
        reasons = {}
        if settings.imitates and not getattr(settings, "debug_use_ground_truth", False):
            reasons.update(dict.fromkeys(["reward_scale", "reward_delay"], "this learner ignores the env's reward"))
        if not settings.needs_env:
            names = ["num_env", "parallel", "clip_actions", "normalize_env_ret", "save_video_interval"]
            reasons.update(dict.fromkeys(names, "this learner steps no env"))
        if not self.save_video_interval:
            reasons["save_video_length"] = "no video is recorded; give save_video_interval"
        if self.normalize_env_obs and settings.normalize_observations:
            reasons["normalize_observations"] = "VecNormalize normalises the observations already"
        return reasons


def _listed(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]
