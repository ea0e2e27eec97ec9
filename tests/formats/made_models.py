"""Models of the built-in networks with random weights, as our own file and as baselines would save them."""

import pickle
from pathlib import Path

import numpy as np
from foreign import probes

from baselines_imit.common.policies import build_policy
from baselines_imit.formats.model_file import ModelFile
from baselines_imit.runtime.gym import spaces
from baselines_imit.runtime.tf import tf
from baselines_imit.storage.statistics import NONE


def model_of_network(network, shape):
    """(a ModelFile that TensorFlow runs, the path of the same weights under the names of baselines' ppo2)."""
    observations = spaces.Box(0, 255, shape, np.uint8) if len(shape) == 3 else spaces.Box(-9, 9, shape, np.float32)
    actions = spaces.Box(-9, 9, (2,), np.float32)
    model = ModelFile(None, "{}", observations, actions, network, {}, {}, dict(NONE), [], None, np.zeros(2))
    rng = np.random.RandomState(0)
    with tf.Graph().as_default():
        build_policy(model, network)()
        for variable in tf.trainable_variables():
            size = variable.shape.as_list()
            inputs = max(np.prod(size[:-1]), 4)
            model.variables[variable.op.name] = probes.weights(rng, size, inputs)
    path = Path("ppo2-variables")
    path.write_bytes(pickle.dumps({f"ppo2_model/{name}:0": value for name, value in model.variables.items()}))
    return model, path
