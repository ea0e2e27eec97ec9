from __future__ import annotations

from typing import Any

import numpy as np

from baselines_imit.checkpoints.statistics import read_ob_statistics
from baselines_imit.common.models import make_network
from baselines_imit.common.policies import build_policy
from baselines_imit.common.tf_util import make_session
from baselines_imit.core.errors import UserError
from baselines_imit.core.files import PathLike, user_path
from baselines_imit.core.model_file import ModelFile, read_model
from baselines_imit.core.policy import Policy, Scaling
from baselines_imit.core.tf import tf
from baselines_imit.core.variables import ScopeVariables


def load_policy(path: PathLike | ModelFile, stats: PathLike | None = None) -> Policy:
    """The policy in a model file, or the last one in a run folder. An MLP needs no TensorFlow.

    The model's own input scaling is applied, unless `stats` names an rms-<i> file to use in its place.
    """
    model = read_model(path)
    policy = _in_tensorflow(model) if model.layers is None else model.policy()
    if stats is not None:
        ob_rms = read_ob_statistics(user_path(stats))
        if ob_rms.mean.shape != model.observation_space.shape:
            raise UserError(
                f"The statistics in {stats} have shape {ob_rms.mean.shape}, but the model's observations have "
                f"{model.observation_space.shape}. Give the model's own statistics, or none."
            )
        clip = model.scalings[0].clip if model.scalings else 10.0
        policy.scalings = [Scaling(ob_rms.mean, np.sqrt(ob_rms.var + 1e-8), clip)]
    return policy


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
