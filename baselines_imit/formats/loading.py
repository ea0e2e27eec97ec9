"""From a model file to a policy that acts."""

from __future__ import annotations

import json
from typing import Any

from baselines_imit.common.models import make_network
from baselines_imit.common.policies import PolicyWithValue, build_policy
from baselines_imit.common.tf_util import make_session
from baselines_imit.formats.files import announce, read_model
from baselines_imit.formats.model_file import ModelFile
from baselines_imit.formats.q_network import with_action_stream
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.policy import Policy
from baselines_imit.runtime.tf import Session, Tensor, tf
from baselines_imit.runtime.variables import ScopeVariables
from baselines_imit.storage.files import PathLike

__all__ = ["load_policy", "restore_network"]


def load_policy(path: PathLike | ModelFile, stats: PathLike | None = None, activation: str | None = None) -> Policy:
    """The policy in a model file of any format that is read, or the newest one in a folder.

    The model's own observation normalisation is applied, unless `stats` names statistics to use in its place.
    `activation` is for a file that does not record it. Whatever had to be assumed is said on standard error.
    """
    model = announce(read_model(path, stats, activation))
    if model.numpy_layers is not None:
        return model.policy()
    session = make_session(num_cpu=1, graph=tf.Graph())
    with session.graph.as_default():
        pi = restore_network(model, session, tf.placeholder(tf.float32, [None, *model.observation_space.shape]))
    return model.policy(pi.head, recurrent=pi.S is not None)


def restore_network(model: ModelFile, session: Session, inputs: Tensor) -> PolicyWithValue:
    """Builds the model's network on normalised observations, in the default graph, and gives it the saved weights."""
    try:
        network = make_network(model.network or "")
    except UserError:
        if ":" in (model.network or "").partition("(")[0]:  # that message says how to name the module
            raise
        raise UserError(
            f"The model {model} uses a network of your own ({model.network or 'unregistered'}). Register it with "
            "common.models.register before loading, or pass it to learn() together with the model as init_path."
        ) from None
    with session.as_default(), tf.variable_scope("pi"):
        head: dict[str, Any] = {**model.head, "value_network": None, "shared_layers": 0}
        if head.pop("dueling", None) is not None:  # a Q-network
            network = with_action_stream(network, json.loads(head.pop("hiddens")), head.pop("layer_norm"))
        pi = build_policy(model, network, **head)(observ_placeholder=inputs)
        variables = ScopeVariables(session, "pi")
        saved = {name: value for name, value in model.variables.items() if name.startswith("pi/")}
        variables.write({**variables.read(), **saved})
    return pi
