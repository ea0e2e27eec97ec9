"""The import paths of `--alg=deepq`."""

from baselines_imit.common.atari_wrappers import wrap_deepmind
from baselines_imit.runtime.gym import Env

from . import models
from .build_graph import build_act, build_train
from .deepq import learn, load_act
from .replay_buffer import PrioritizedReplayBuffer, ReplayBuffer

__all__ = [
    "PrioritizedReplayBuffer",
    "ReplayBuffer",
    "build_act",
    "build_train",
    "learn",
    "load",
    "load_act",
    "models",
    "wrap_atari_dqn",
]

load = load_act  # its name until August 2018


def wrap_atari_dqn(env: Env) -> Env:
    return wrap_deepmind(env, frame_stack=True, scale=False)
