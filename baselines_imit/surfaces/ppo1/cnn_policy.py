"""The policy that baselines' ppo1 scripts build for Atari, with its variables' names."""

from __future__ import annotations

from typing import Sequence

from baselines_imit.common import tf_util
from baselines_imit.common.distributions import make_pdtype
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Space
from baselines_imit.runtime.tf import Tensor, tf

from .mlp_policy import MlpPolicy, dense

__all__ = ["CnnPolicy"]

# (filters, size, stride) for each convolution, and the width of the dense layer.
_KINDS = {"small": ([(16, 8, 4), (32, 4, 2)], 256), "large": ([(32, 8, 4), (64, 4, 2), (64, 3, 1)], 512)}


def features(x: Tensor, convolutions: Sequence[tuple[int, int, int]], width: int) -> Tensor:
    for number, (filters, size, stride) in enumerate(convolutions, 1):
        x = tf.nn.relu(tf_util.conv2d(x, filters, f"l{number}", (size, size), (stride, stride), pad="VALID"))
    return tf.nn.relu(dense(tf_util.flattenallbut0(x), width, "lin", 1.0))


class CnnPolicy(MlpPolicy):
    """One network on pixels / 255, for the distribution `pd` and the value `vpred`."""

    def __init__(self, name: str, ob_space: Space, ac_space: Space, kind: str = "large") -> None:
        if kind not in _KINDS:
            raise UserError(f"kind must be small or large, not {kind!r}.")
        self.pdtype = make_pdtype(ac_space)
        with tf.variable_scope(name) as scope:
            self.scope = scope.name
            ob = tf_util.get_placeholder("ob", tf.float32, [None, *ob_space.shape])
            parameters, values = self.outputs(ob / 255, kind)
            self.pd, self.vpred = self.pdtype.pdfromflat(parameters), values[:, 0]
            self.state_in, self.state_out = [], []
            stochastic = tf.placeholder(tf.bool, ())
            action = tf_util.switch(stochastic, self.pd.sample(), self.pd.mode())
            self._act = tf_util.function([stochastic, ob], [action, self.vpred])

    def outputs(self, pixels: Tensor, kind: str) -> tuple[Tensor, Tensor]:
        """The distribution's parameters, and the values [N, 1]."""
        latent = features(pixels, *_KINDS[kind])
        return dense(latent, self.pdtype.param_shape()[0], "logits", 0.01), dense(latent, 1, "value", 1.0)
