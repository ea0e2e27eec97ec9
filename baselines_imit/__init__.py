"""openai/baselines and its imitation forks, running again. Importing this loads no TensorFlow and no MPI."""

from baselines_imit import envs
from baselines_imit.adversarial import AdversarialTrainer, load_reward
from baselines_imit.checkpoints import load_policy
from baselines_imit.compat import install_aliases
from baselines_imit.demos import Trajectory, load_demonstrations
from baselines_imit.experiments.expert import init_rl, rollouts_and_policy
from baselines_imit.objects import COPOS, PPO2, TRPO

__version__ = "0.1.0"
__all__ = [
    "COPOS",
    "PPO2",
    "TRPO",
    "AdversarialTrainer",
    "Trajectory",
    "envs",
    "init_rl",
    "install_aliases",
    "load_demonstrations",
    "load_policy",
    "load_reward",
    "rollouts_and_policy",
]
