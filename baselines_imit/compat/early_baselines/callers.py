"""Where one call can mean two forms of baselines, the rest of the caller's file decides between them."""

from __future__ import annotations

import ast
import functools
import linecache
import re

__all__ = ["counts_on_ppo2_model", "gives_act"]

_OF_PPO2_MODEL = re.compile(
    r"""(_variables|get_collection|variable_scope|startswith)\(.*['"]ppo2_model\b"""
    r"""|['"]ppo2_model(/(pi|vf)\b|/?['"] in )"""
    r"""|\bmodel_fn\s*="""
)


@functools.lru_cache(maxsize=None)
def gives_act(path: str) -> bool:
    """Whether this source file gives `act` to `fc` or `conv` anywhere, as an output layer had to."""
    try:
        tree = ast.parse("".join(linecache.getlines(path)))
    except SyntaxError:
        return False
    calls = [node for node in ast.walk(tree) if isinstance(node, ast.Call)]
    ours = [it for it in calls if getattr(it.func, "id", getattr(it.func, "attr", "")) in ("fc", "conv")]
    return any(keyword.arg == "act" for call in ours for keyword in call.keywords)


@functools.lru_cache(maxsize=None)
def counts_on_ppo2_model(path: str) -> bool:
    """Whether this source file picks variables by the scope of baselines' `Model`, or gives a `model_fn` anywhere."""
    return bool(_OF_PPO2_MODEL.search("".join(linecache.getlines(path))))
