from baselines_imit.common.vec_env.dummy_vec_env import DummyVecEnv
from baselines_imit.common.vec_env.vec_env import VecEnv, VecEnvWrapper
from baselines_imit.common.vec_env.vec_normalize import VecNormalize

__all__ = ["DummyVecEnv", "VecEnv", "VecEnvWrapper", "VecNormalize"]
