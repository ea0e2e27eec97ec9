"""openai/baselines and its imitation forks, running again. Importing this loads no TensorFlow and no MPI."""

import importlib.util
import os
from types import ModuleType

from baselines_imit import envs
from baselines_imit.compat import install_aliases
from baselines_imit.demos import Trajectory, load_demonstrations
from baselines_imit.engine.discriminator.reward_file import load_reward
from baselines_imit.formats import load_policy
from baselines_imit.objects import COPOS, PPO2, TRPO
from baselines_imit.objects.adversarial import AdversarialTrainer
from baselines_imit.runtime.imports import import_user_module
from baselines_imit.studies.expert import init_rl, rollouts_and_policy

__version__ = "0.1.0"
__all__ = [
    "COPOS",
    "PPO2",
    "TRPO",
    "AdversarialTrainer",
    "Trajectory",
    "envs",
    "import_user_module",
    "init_rl",
    "install_aliases",
    "load_demonstrations",
    "load_policy",
    "load_reward",
    "rollouts_and_policy",
]

__path__.append(os.path.join(__path__[0], "surfaces"))


def __getattr__(name: str) -> ModuleType:
    """A subpackage, such as `baselines_imit.adversarial`, is imported at its first use."""
    if not name.isidentifier() or importlib.util.find_spec(f"{__name__}.{name}") is None:
        raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
    return importlib.import_module(f"{__name__}.{name}")
