from baselines_imit.common.vec_env.dummy_vec_env import DummyVecEnv
from baselines_imit.common.vec_env.shmem_vec_env import ShmemVecEnv
from baselines_imit.common.vec_env.subproc_vec_env import SubprocVecEnv
from baselines_imit.common.vec_env.vec_env import (
    AlreadySteppingError,
    CloudpickleWrapper,
    NotSteppingError,
    VecEnv,
    VecEnvObservationWrapper,
    VecEnvWrapper,
)
from baselines_imit.common.vec_env.vec_frame_stack import VecFrameStack
from baselines_imit.common.vec_env.vec_monitor import VecMonitor
from baselines_imit.common.vec_env.vec_normalize import VecNormalize, sync_envs_normalization, unwrap_vec_normalize
from baselines_imit.common.vec_env.vec_remove_dict_obs import VecExtractDictObs, VecFlatten
from baselines_imit.common.vec_env.vec_video_recorder import VecVideoRecorder

__all__ = [
    "AlreadySteppingError",
    "CloudpickleWrapper",
    "DummyVecEnv",
    "NotSteppingError",
    "ShmemVecEnv",
    "SubprocVecEnv",
    "VecEnv",
    "VecEnvObservationWrapper",
    "VecEnvWrapper",
    "VecExtractDictObs",
    "VecFlatten",
    "VecFrameStack",
    "VecMonitor",
    "VecNormalize",
    "VecVideoRecorder",
    "sync_envs_normalization",
    "unwrap_vec_normalize",
]
