"""The modules and names of gym 0.9 to 0.17 that the installed gym lacks. Each is loaded when a script asks for it."""

from __future__ import annotations

from typing import Any

from baselines_imit.compat.early_gym import base_classes, old_spaces
from baselines_imit.compat.stand_ins import extend, offer, supply
from baselines_imit.runtime.gym import IS_OLD_GYM, gym

__all__ = ["install"]

_UTILS, _WRAPPERS, _MONITOR = ".early_gym.utils", ".early_gym.wrappers", ".early_gym.monitor"
_VIDEO, _VECTOR, _TOYS = ".early_gym.video", ".early_gym.vector", ".early_gym.toy_text"
_LOGGER_SETUP = f"{_UTILS}:logger_setup undo_logger_setup"
_BENCHMARKS, _SCOREBOARD = ".early_gym.benchmarks", ".early_gym.scoreboard"
_DESCRIPTIONS = f"{_SCOREBOARD}:RegistrationError Registry add_benchmark add_group add_task registry"

# A module that is gone, and what it is made of.
_MODULES = {
    "gym.benchmarks": [_BENCHMARKS],
    "gym.benchmarks.registration": [_BENCHMARKS],
    "gym.benchmarks.scoring": [".early_gym.benchmark_scoring"],
    "gym.configuration": [_LOGGER_SETUP],
    "gym.envs.atari": ["baselines_imit.envs.atari:AtariEnv"],
    "gym.envs.atari.atari_env": ["baselines_imit.envs.atari:AtariEnv"],
    "gym.envs.classic_control.rendering": [".early_gym.rendering"],
    "gym.envs.robotics.rotations": [".early_gym.rotations"],
    "gym.envs.toy_text.discrete": [f"{_TOYS}:DiscreteEnv categorical_sample"],
    "gym.monitoring": [_MONITOR, _VIDEO],
    "gym.monitoring.stats_recorder": [f"{_MONITOR}:StatsRecorder"],
    "gym.monitoring.video_recorder": [_VIDEO],
    "gym.scoreboard": [_DESCRIPTIONS, f"{_SCOREBOARD}:api_key"],
    "gym.scoreboard.registration": [_DESCRIPTIONS],
    "gym.scoreboard.scoring": [_SCOREBOARD],
    "gym.spaces.dict_space": ["gym.spaces:Dict"],
    "gym.spaces.prng": [".early_gym.prng"],
    "gym.spaces.tuple_space": ["gym.spaces:Tuple"],
    "gym.utils.atomic_write": [f"{_UTILS}:atomic_write"],
    "gym.utils.closer": [f"{_UTILS}:Closer"],
    "gym.utils.json_utils": [f"{_UTILS}:json_encode_np"],
    "gym.utils.reraise": [f"{_UTILS}:reraise full_class_name ReraisedException"],
    "gym.utils.reraise_impl_py3": [f"{_UTILS}:reraise_impl"],
    "gym.wrappers.clip_reward": [f"{_WRAPPERS}:ClipReward"],
    "gym.wrappers.dict": [f"{_WRAPPERS}:FlattenDictWrapper"],
    "gym.wrappers.frame_skipping": [f"{_WRAPPERS}:SkipWrapper"],
    "gym.wrappers.monitor": [_MONITOR],
    "gym.wrappers.monitoring.stats_recorder": [f"{_MONITOR}:StatsRecorder"],
    "gym.wrappers.sign_reward": [f"{_WRAPPERS}:SignReward"],
}
# A module that is still there, and where the names that it has lost are.
_NAMES = {
    "gym": [_LOGGER_SETUP, f"{_UTILS}:reraise", f"{_BENCHMARKS}:benchmark_spec"],
    "gym.core": [f"{_UTILS}:deprecated_warn_once", "gym:Space"],
    "gym.envs": [],
    "gym.envs.registration": [".early_gym.registration"],
    "gym.envs.toy_text": [],
    "gym.spaces": [".early_gym.prng:seed np_random"],
    "gym.utils": [f"{_UTILS}:reraise"],
    "gym.vector.utils.numpy_utils": [_VECTOR],
    "gym.vector.utils.shared_memory": [_VECTOR],
    "gym.vector.utils.spaces": [_VECTOR],
    "gym.wrappers": [_WRAPPERS, f"{_MONITOR}:Monitor"],
    "gym.wrappers.filter_observation": [f"{_WRAPPERS}:FilterObservationWrapper"],
    "gym.wrappers.monitoring": [_MONITOR],
}


def install() -> None:
    base_classes.install()
    old_spaces.install()
    for name, sources in _MODULES.items():
        offer(name, *sources)
    for name, sources in _NAMES.items():
        extend(name, *sources)
    _explain_upload()
    if not IS_OLD_GYM:
        _replace_the_new_api()


def _explain_upload() -> None:
    others = gym.__getattr__

    def find(name: str) -> Any:
        if name != "upload":
            return others(name)
        raise AttributeError(
            "gym.upload sent results to OpenAI's scoreboard, which closed in 2017. Remove that line. The results stay "
            "in the Monitor's folder, which gym.scoreboard.scoring.score_from_local scores."
        )

    gym.__getattr__ = find


def _replace_the_new_api() -> None:
    """These names are still there, but for envs that return five values from `step`."""
    from baselines_imit.compat.early_gym import utils, vector, video, wrappers

    supply("gym.utils.seeding", **{name: getattr(utils, name) for name in utils.SEEDING})
    supply("gym.wrappers.monitoring.video_recorder", **{name: getattr(video, name) for name in video.__all__})
    wrappers.replace_those_of_gym()
    vector.replace_those_of_gym()
