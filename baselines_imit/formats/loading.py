from __future__ import annotations

from typing import Any

from baselines_imit.common.models import make_network
from baselines_imit.common.policies import build_policy
from baselines_imit.common.tf_util import make_session
from baselines_imit.formats.files import announce, read_model
from baselines_imit.formats.model_file import ModelFile
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.policy import Policy
from baselines_imit.runtime.tf import tf
from baselines_imit.runtime.variables import ScopeVariables
from baselines_imit.storage.files import PathLike


def load_policy(path: PathLike | ModelFile, stats: PathLike | None = None, activation: str | None = None) -> Policy:
    """The policy in a model file of any format that is read, or the last one in a folder.

    The model's own input scaling is applied, unless `stats` names statistics to use in its place. `activation` is for
    a file that does not record it. Whatever had to be assumed is said on standard error.
    """
    model = announce(read_model(path, stats, activation))
    return _in_tensorflow(model) if model.layers is None else model.policy()


def _in_tensorflow(model: ModelFile) -> Policy:
    try:
        network = make_network(model.network or "")
    except UserError:
        raise UserError(
            f"The model {model} uses a network of your own ({model.network or 'unregistered'}). Register it with "
            "common.models.register before loading, or pass it to learn() together with the model as init_path."
        ) from None
    session = make_session(num_cpu=1, graph=tf.Graph())
    with session.graph.as_default(), session.as_default(), tf.variable_scope("pi"):
        X = tf.placeholder(tf.float32, [None, *model.observation_space.shape])
        head: dict[str, Any] = {**model.head, "value_network": None, "shared_layers": 0}
        pi = build_policy(model, network, **head)(observ_placeholder=X)
        variables = ScopeVariables(session, "pi")
        variables.write({**variables.read(), **{k: v for k, v in model.variables.items() if k.startswith("pi/")}})
    return model.policy(pi.head, recurrent=pi.S is not None)
