"""What baselines had in 2017 and 2018 and later dropped. Each module is loaded when a script asks for it.

The names of its last release are real code, in `common/` and `surfaces/`.
"""

from __future__ import annotations

import functools
import importlib
import inspect
import sys
from typing import Any, Callable

from baselines_imit.common.tf_util import flattenallbut0
from baselines_imit.compat.early_baselines import callers, spare_keywords, trained
from baselines_imit.compat.early_baselines.imported import IMPORTED, LAYERS
from baselines_imit.compat.stand_ins import after_import, extend, offer, rename_keywords
from baselines_imit.runtime import mpi

__all__ = ["install"]

_HERE, _OURS = ".early_baselines", "baselines_imit"
_POLICIES, _SMALL, _ATARI = f"{_HERE}.policies", f"{_HERE}.small_parts", f"{_HERE}.atari"
_FILTERS, _RUNNING_STAT = f"{_HERE}.filters", f"{_HERE}.filters:RunningStat"
_A2C_UTILS = [f"{_OURS}.common.a2c_util", f"{_OURS}.common.layers:conv_to_fc ortho_init", f"{_HERE}.activated:conv fc"]
_NETWORK_KEYWORDS = {
    *("num_layers", "num_hidden", "activation", "layer_norm", "nlstm", "convs"),
    *("value_network", "normalize_observations", "estimate_q"),
}
_OF_OUR_COMMANDS = {"iteration_steps", "model_kwargs", "store_ckpt"}  # settings that baselines' acer and acktr lack
_DDPG, _DDPG_LEARNER = f"{_HERE}.ddpg", f"{_OURS}.ddpg.ddpg_learner"

# A module that is gone, and what it is made of.
_MODULES = {
    "a2c.policies": [_POLICIES, LAYERS],
    "acktr.acktr_disc": [f"{_HERE}.acktr"],
    "acktr.filters": [_FILTERS],
    "acktr.running_stat": [_RUNNING_STAT],
    "common.atari_wrappers_deprecated": [_ATARI],
    "common.filters": [_FILTERS],
    "common.identity_env": [f"{_SMALL}:IdentityEnv"],
    "common.running_stat": [_RUNNING_STAT],
    "ddpg.training": [f"{_HERE}.ddpg_training"],
    "ddpg.util": [f"{_DDPG}:mpi_max mpi_mean mpi_std mpi_sum", f"{_DDPG_LEARNER}:reduce_std reduce_var"],
    "her.experiment.train": [f"{_HERE}.her"],
    "ppo2.policies": [_POLICIES, LAYERS],
    "trpo_mpi.nosharing_cnn_policy": [f"{_HERE}.trpo_policy"],
}
# A module that is still there, and where the names that it lacks are.
_NAMES = {
    "acer.acer": [f"{_OURS}.acer.own_model"],
    "acktr.acktr": [f"{_OURS}.acktr.own_model"],
    "acktr.utils": [*_A2C_UTILS, f"{_HERE}.tf_util:std"],
    "bench.benchmarks": [f"{_SMALL}:env_shortname"],
    "bench.monitor": [f"{_SMALL}:JSONLogger"],
    "common": [
        f"{_OURS}.common.math_util:ncc flatten_arrays unflatten_vector discount_with_boundaries",
        f"{_OURS}.common.misc_util:EzPickle RunningAvg get_wrapper_by_name",
        f"{_OURS}.common.misc_util:pickle_load pretty_eta relatively_safe_pickle_dump",
    ],
    "common.cmd_util": [f"{_ATARI}:make_atari_env"],
    "common.layers": [f"{_SMALL}:myadd my_explained_variance"],
    "common.misc_util": [f"{_SMALL}:SimpleMonitor unpack"],
    "common.policies": [f"{_SMALL}:_normalize_clip_observation"],
    "common.tf_util": [f"{_HERE}.tf_util"],
    "common.vec_env": [f"{_OURS}.storage.video:tile_images"],
    "ddpg.ddpg": [f"{_DDPG}:DDPG", _DDPG_LEARNER],
    "gail.behavior_clone": [f"{_OURS}.gail.own_policy:learn"],
    "gail.run_mujoco": [f"{_OURS}.gail.own_policy:runner traj_1_generator"],
    "her.her": [f"{_OURS}.her.her_sampler"],
    "logger": [f"{_SMALL}:OutputFormat ProfileKV session"],
    "ppo2.ppo2": [f"{_OURS}.ppo2.model:Model", f"{_OURS}.ppo2.runner", f"{_OURS}.ppo2.own_model:constfn safemean"],
    "trpo_mpi.trpo_mpi": [f"{_OURS}.trpo_mpi.segments"],
}
# A function, and the new name of each of its old keywords.
_KEYWORDS = {
    "common.console_util:fmt_item": {"l": "width"},
    "common.schedules:linear_interpolation": {"l": "left", "r": "right"},
    "common.tile_images:tile_images": {"img_nhwc": "images"},
}


def install() -> None:
    for name, sources in _MODULES.items():
        offer(f"{_OURS}.{name}", *sources)
    for name, sources in [*IMPORTED.items(), *_NAMES.items()]:
        extend(f"{_OURS}.{name}", *sources)
    for path, new_by_old in _KEYWORDS.items():
        _take_old_keywords(path, new_by_old)
    after_import(f"{_OURS}.common.policies", _policy_from_an_env)
    after_import(f"{_OURS}.common.vec_env.subproc_vec_env", _fork_where_it_is_safe)
    after_import(f"{_OURS}.common.policies", spare_keywords.ignore_in_build_policy)
    for name in ("a2c", "ppo2", "trpo_mpi"):
        after_import(f"{_OURS}.{name}.{name}", spare_keywords.ignore_in_learn)
    after_import(f"{_OURS}.a2c.a2c", lambda module: _early("a2c").take_early_arguments(module))
    after_import(f"{_OURS}.common.layers", lambda _: _early("activated").give_act_to_files_that_use_it())
    after_import(f"{_OURS}.ddpg.models", lambda module: _early("ddpg").choose_form(module))
    after_import(f"{_OURS}.deepq.deepq", trained.keep_exploring_once_loaded)
    after_import(f"{_OURS}.engine.trained_model", trained.compare_states_with_empty_lists)
    for name in ("acer", "acktr"):
        _also_in_its_other_form(
            f"{name}.{name}", f"{name}.own_model", lambda args, keywords: not _OF_OUR_COMMANDS & keywords
        )
    _also_in_its_other_form(
        "gail.run_mujoco", "gail.own_policy", lambda args, keywords: "env" in keywords or args[1:], "train"
    )
    _also_in_its_other_form("ppo2.ppo2", "ppo2.own_model", _needs_ppo2_model)
    _also_in_its_other_form(
        "trpo_mpi.trpo_mpi",
        "trpo_mpi.own_policy",
        lambda args, keywords: len(args) > 1 or {"policy_fn", "policy_func"} & keywords,
    )


def _take_old_keywords(path: str, new_by_old: dict[str, str]) -> None:
    name, function = path.split(":")

    def change(module: Any) -> None:
        signature = inspect.signature(getattr(module, function))
        old = [inspect.Parameter(it, inspect.Parameter.KEYWORD_ONLY, default=None) for it in new_by_old]
        rename_keywords(module, function, **new_by_old)
        getattr(module, function).__signature__ = signature.replace(parameters=[*signature.parameters.values(), *old])

    after_import(f"{_OURS}.{name}", change)


def _early(name: str) -> Any:
    return importlib.import_module(f"{__name__}.{name}")


def _also_in_its_other_form(
    name: str, other: str, is_meant: Callable[[Any, set[str]], Any], function: str = "learn"
) -> None:
    """A call that brings the script's own policy or model class, as until 2018, goes to the module `other`."""

    def change(module: Any) -> None:
        usual = getattr(module, function)

        @functools.wraps(usual)
        def call(*args: Any, **kwargs: Any) -> Any:
            given = {keyword for keyword, value in kwargs.items() if value is not None}
            chosen = getattr(importlib.import_module(f"{_OURS}.{other}"), function) if is_meant(args, given) else usual
            return chosen(*args, **kwargs)

        setattr(module, function, call)

    after_import(f"{_OURS}.{name}", change)


def _needs_ppo2_model(args: Any, keywords: set[str]) -> bool:
    """Our own learner has other variable names and draws other random numbers, but it alone has our other settings."""
    if {"policy", "model_fn"} & keywords:
        return True
    if not callers.counts_on_ppo2_model(sys._getframe(2).f_code.co_filename):
        return False
    learn = importlib.import_module(f"{_OURS}.ppo2.own_model").learn
    return keywords <= {*inspect.signature(learn).parameters, *_NETWORK_KEYWORDS}


def _fork_where_it_is_safe(module: Any) -> None:
    """It forked until 2019, so scripts have no `__main__` guard. TensorFlow and MPI do not survive a fork."""
    usual = module.SubprocVecEnv.__init__

    @functools.wraps(usual)
    def initialise(venv: Any, env_fns: Any, spaces: Any = None, context: Any = None, in_series: int = 1) -> None:
        is_safe = sys.platform == "linux" and "tensorflow" not in sys.modules and mpi.world().size == 1
        usual(venv, env_fns, spaces, context or ("fork" if is_safe else "spawn"), in_series)

    module.SubprocVecEnv.__init__ = initialise


def _policy_from_an_env(policies: Any) -> None:
    """baselines made a PolicyWithValue from an env, where ours takes the type of its distribution."""
    usual = policies.PolicyWithValue.__init__

    def from_env(
        self: Any,
        env: Any,
        observations: Any,
        latent: Any,
        estimate_q: bool = False,
        vf_latent: Any = None,
        sess: Any = None,
        **tensors: Any,
    ) -> None:
        pdtype = policies.make_pdtype(env.action_space)
        latents = [flattenallbut0(it) for it in (latent, latent if vf_latent is None else vf_latent)]
        recurrent = tensors if "S" in tensors else None
        usual(self, pdtype, observations, *latents, sess=sess, recurrent=recurrent, estimate_q=estimate_q)
        vars(self).update(tensors)

    def initialise(self: Any, *args: Any, **kwargs: Any) -> None:
        has_env = "env" in kwargs or (args and hasattr(args[0], "action_space"))
        (from_env if has_env else usual)(self, *args, **kwargs)

    policies.PolicyWithValue.__init__ = initialise
