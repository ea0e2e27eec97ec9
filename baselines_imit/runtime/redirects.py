"""The modules that have moved. An old name gives the very same module, so patching and unpickling through it work."""

from __future__ import annotations

import importlib
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, Callable

__all__ = ["MOVED", "Redirect", "serve_moved_modules"]

# (old package, new package): the modules that kept their names.
_BY_PACKAGE = {
    ("core", "runtime"): (
        "activations clipped_gaussian crowd env_api errors expressions graphs gym imports mpi mujoco policy settings "
        "spaces tasks terminal tf variables"
    ),
    (
        "core",
        "storage",
    ): ("archive containers files limits log_formats recognition statistics tables trackers unpickle video"),
    ("core", "formats"): "model_file",
    ("checkpoints", "formats"): "baselines description files loading openai_imitation stable_baselines statistics",
    ("experiments", "runs"): "config_file curves environment plan relay report resume run_folder training_run",
    ("experiments", "studies"): "expert figures ray_tune recipe results runs scores summary sweep table verdicts",
    ("training", "engine"): (
        "advantages advice agent collector hooks learner loop minibatch normalizer presets randomness saving sb_bridge "
        "settings signals supervised validation workspace"
    ),
    ("adversarial", "engine.discriminator"): "expert_data inputs optimizers svgd",
    ("adversarial", "objects"): "expert_sources generators",
}
# New module: the old ones whose code it holds.
_BY_MODULE = {
    "common.layers": "a2c.utils",
    "engine.adversarial": "adversarial.adversary",
    "objects.adversarial": "adversarial.objects",
    "algorithms.airl": "adversarial.airl_discriminator airl.presets",
    "algorithms.bc": "training.cloning bc.presets",
    "algorithms.bco": "bco.inverse_model bco.presets bco.settings",
    "algorithms.bco_files": "bco.files",
    "algorithms.bgail": "bgail.presets",
    "algorithms.copos": "copos.dual copos.presets copos.settings",
    "algorithms.gail": "adversarial.presets gail.presets",
    "algorithms.ppo": "ppo2.presets ppo2.settings",
    "algorithms.sil": "training.self_imitation",
    "algorithms.stable_baselines": "sb.sb sb.settings",
    "algorithms.trpo": "training.trust_region trpo_mpi.presets trpo_mpi.settings",
}
MOVED = {
    **{f"{old}.{name}": f"{new}.{name}" for (old, new), names in _BY_PACKAGE.items() for name in names.split()},
    **{old: new for new, olds in _BY_MODULE.items() for old in olds.split()},
}


class Redirect:
    """A loader that answers an import with the module that `load` returns."""

    def __init__(self, load: Callable[[], ModuleType]) -> None:
        self._load = load

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        del sys.modules[module.__name__]
        sys.modules[module.__name__] = self._load()


class _MovedFinder:
    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        top, _, old = name.partition(".")
        if top != "baselines_imit" or old not in MOVED:
            return None
        loader: Any = Redirect(lambda: importlib.import_module(f"{top}.{MOVED[old]}"))
        return ModuleSpec(name, loader)


def serve_moved_modules(package: str) -> Callable[[str], ModuleType]:
    """For an old package to call when it is imported. Returns its `__getattr__`, which finds its modules too."""
    finder: Any = _MovedFinder
    if finder not in sys.meta_path:
        sys.meta_path.append(finder)

    def find(name: str) -> ModuleType:
        if finder.find_spec(f"{package}.{name}") is None:
            raise AttributeError(f"module '{package}' has no attribute '{name}'")
        return importlib.import_module(f"{package}.{name}")

    return find
