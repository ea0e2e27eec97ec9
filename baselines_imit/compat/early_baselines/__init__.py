"""What baselines had in 2017 and 2018 and later dropped. Each module is loaded when a script asks for it.

The names of its last release are real code, in `common/` and `surfaces/`.
"""

from __future__ import annotations

import functools
import importlib
from typing import Any, Callable

from baselines_imit.common.tf_util import flattenallbut0
from baselines_imit.compat.stand_ins import after_import, extend, offer

__all__ = ["install"]

_HERE, _OURS = ".early_baselines", "baselines_imit"
_POLICIES, _SMALL, _ATARI = f"{_HERE}.policies", f"{_HERE}.small_parts", f"{_HERE}.atari"
_FILTERS, _RUNNING_STAT = f"{_HERE}.filters", f"{_HERE}.filters:RunningStat"
_A2C_UTILS = [f"{_OURS}.common.a2c_util", f"{_OURS}.common.layers:conv conv_to_fc fc ortho_init"]

# A module that is gone, and what it is made of.
_MODULES = {
    "a2c.policies": [_POLICIES],
    "acktr.filters": [_FILTERS],
    "acktr.running_stat": [_RUNNING_STAT],
    "common.atari_wrappers_deprecated": [_ATARI],
    "common.filters": [_FILTERS],
    "common.identity_env": [f"{_SMALL}:IdentityEnv"],
    "common.running_stat": [_RUNNING_STAT],
    "ppo2.policies": [_POLICIES],
}
# A module that is still there, and where the names that it lacks are.
_NAMES = {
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
    "common.tf_util": [f"{_HERE}.tf_util"],
    "common.vec_env": [f"{_OURS}.storage.video:tile_images"],
    "gail.behavior_clone": [f"{_OURS}.gail.own_policy:learn"],
    "gail.run_mujoco": [f"{_OURS}.gail.own_policy:runner traj_1_generator"],
    "logger": [f"{_SMALL}:OutputFormat ProfileKV session"],
    "ppo2.ppo2": [f"{_OURS}.ppo2.model:Model", f"{_OURS}.ppo2.runner", f"{_OURS}.ppo2.own_model:constfn safemean"],
    "trpo_mpi.trpo_mpi": [f"{_OURS}.trpo_mpi.segments"],
}


def install() -> None:
    for name, sources in _MODULES.items():
        offer(f"{_OURS}.{name}", *sources)
    for name, sources in _NAMES.items():
        extend(f"{_OURS}.{name}", *sources)
    after_import(f"{_OURS}.common.policies", _policy_from_an_env)
    _also_in_its_other_form("ppo2.ppo2", "ppo2.own_model", lambda args, keywords: {"policy", "model_fn"} & keywords)
    _also_in_its_other_form(
        "trpo_mpi.trpo_mpi",
        "trpo_mpi.own_policy",
        lambda args, keywords: len(args) > 1 or {"policy_fn", "policy_func"} & keywords,
    )


def _also_in_its_other_form(name: str, other: str, is_meant: Callable[[Any, set[str]], Any]) -> None:
    """A `learn` that is given the script's own policy or model class, as until 2018, is that of the module `other`."""

    def change(module: Any) -> None:
        usual = module.learn

        @functools.wraps(usual)
        def learn(*args: Any, **kwargs: Any) -> Any:
            given = {keyword for keyword, value in kwargs.items() if value is not None}
            chosen = importlib.import_module(f"{_OURS}.{other}").learn if is_meant(args, given) else usual
            return chosen(*args, **kwargs)

        module.learn = learn

    after_import(f"{_OURS}.{name}", change)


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
