"""Callbacks, with the names and meanings of stable-baselines. docs/python.md describes them."""

from baselines_imit.callbacks.base import (
    BaseCallback,
    CallbackList,
    ConvertCallback,
    EventCallback,
    EveryNTimesteps,
    as_callback,
)
from baselines_imit.callbacks.evaluation import EvalCallback, StopTrainingOnRewardThreshold, evaluate_policy
from baselines_imit.callbacks.progress import ProgressBarCallback
from baselines_imit.callbacks.saving import (
    CheckpointCallback,
    SavePolicyCallback,
    SaveVecNormalizeCallback,
    VideoCallback,
    save_policy,
)
from baselines_imit.callbacks.stopping import StopTrainingOnMaxEpisodes, StopTrainingOnTimeLimit

__all__ = [
    "BaseCallback",
    "CallbackList",
    "CheckpointCallback",
    "ConvertCallback",
    "EvalCallback",
    "EventCallback",
    "EveryNTimesteps",
    "ProgressBarCallback",
    "SavePolicyCallback",
    "SaveVecNormalizeCallback",
    "StopTrainingOnMaxEpisodes",
    "StopTrainingOnRewardThreshold",
    "StopTrainingOnTimeLimit",
    "VideoCallback",
    "as_callback",
    "evaluate_policy",
    "save_policy",
]
