"""openai/baselines and its imitation forks, running again. Importing this loads no TensorFlow and no MPI."""

from baselines_imit import envs
from baselines_imit.checkpoints import load_policy
from baselines_imit.compat import install_aliases
from baselines_imit.demos import Trajectory, load_demonstrations
from baselines_imit.objects import COPOS, PPO2, TRPO

__version__ = "0.1.0"
__all__ = ["COPOS", "PPO2", "TRPO", "Trajectory", "envs", "install_aliases", "load_demonstrations", "load_policy"]
