"""Action distributions. The last axis of `flat` holds a distribution's parameters; results have one value a row."""

from __future__ import annotations

import functools
import math
from typing import Any, Callable, Mapping, Sequence

import numpy as np

from baselines_imit.common.layers import fc
from baselines_imit.common.tf_util import var_shape
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Space, spaces
from baselines_imit.runtime.policy import Layer
from baselines_imit.runtime.tf import Tensor, tf


class Pd:
    """Not abstract, since forks' subclasses define only what they use."""

    def __init__(self, flat: Tensor) -> None:
        self.flat = flat

    @classmethod
    def fromflat(cls, flat: Tensor) -> Pd:
        return cls(flat)

    def flatparam(self) -> Tensor:
        return self.flat

    def get_shape(self) -> Any:
        return self.flatparam().shape

    @property
    def shape(self) -> Any:
        return self.get_shape()

    def __getitem__(self, idx: Any) -> Pd:
        """The distributions of some rows."""
        return self.fromflat(self.flatparam()[idx])

    def logp(self, x: Tensor) -> Tensor:
        return -self.neglogp(x)

    def mode(self) -> Tensor:
        raise NotImplementedError

    def sample(self) -> Tensor:
        raise NotImplementedError

    def neglogp(self, x: Tensor) -> Tensor:
        raise NotImplementedError

    def entropy(self) -> Tensor:
        raise NotImplementedError

    def kl(self, other: Any) -> Tensor:
        """KL(self || other)."""
        raise NotImplementedError


class DiagGaussianPd(Pd):
    """`flat` is the means followed by the log standard deviations."""

    def __init__(self, flat: Tensor) -> None:
        super().__init__(flat)
        self.mean, self.logstd = tf.split(flat, 2, axis=-1)
        self.std = tf.exp(self.logstd)

    def mode(self) -> Tensor:
        return self.mean

    def sample(self) -> Tensor:
        return self.mean + self.std * tf.random_normal(tf.shape(self.mean))

    def neglogp(self, x: Tensor) -> Tensor:
        return tf.reduce_sum(
            0.5 * tf.square((x - self.mean) / self.std) + self.logstd + 0.5 * math.log(2 * math.pi), -1
        )

    def entropy(self) -> Tensor:
        return tf.reduce_sum(self.logstd + 0.5 * math.log(2 * math.pi * math.e), -1)

    def kl(self, other: DiagGaussianPd) -> Tensor:
        spread = (tf.square(self.std) + tf.square(self.mean - other.mean)) / (2 * tf.square(other.std))
        return tf.reduce_sum(other.logstd - self.logstd + spread - 0.5, -1)


class CategoricalPd(Pd):
    """`flat` is the logits. TensorFlow's sparse cross-entropy is avoided: TRPO needs a second derivative."""

    def __init__(self, logits: Tensor) -> None:
        super().__init__(logits)
        self.logits = logits
        self._log_probs = tf.nn.log_softmax(logits)
        self._probs = tf.exp(self._log_probs)

    @property
    def mean(self) -> Tensor:
        """The probabilities."""
        return self._probs

    def mode(self) -> Tensor:
        return tf.argmax(self.logits, -1)

    def sample(self) -> Tensor:
        return tf.argmax(self.logits - tf.log(-tf.log(tf.random_uniform(tf.shape(self.logits)))), -1)

    def neglogp(self, x: Tensor) -> Tensor:
        """`x` holds the categories, or as floats their one-hot rows."""
        x = tf.convert_to_tensor(x)
        one_hot = x if x.dtype.is_floating else tf.one_hot(x, self.logits.shape.as_list()[-1])
        return -tf.reduce_sum(one_hot * self._log_probs, -1)

    def entropy(self) -> Tensor:
        return -tf.reduce_sum(self.mean * self._log_probs, -1)

    def kl(self, other: CategoricalPd) -> Tensor:
        return tf.reduce_sum(self.mean * (self._log_probs - other._log_probs), -1)


class MultiCategoricalPd(Pd):
    """Independent categoricals, with their logits side by side."""

    def __init__(self, nvec: Sequence[int], flat: Tensor) -> None:
        super().__init__(flat)
        self.categoricals = [CategoricalPd(logits) for logits in tf.split(flat, [int(n) for n in nvec], axis=-1)]

    def mode(self) -> Tensor:
        return tf.cast(tf.stack([part.mode() for part in self.categoricals], -1), tf.int32)

    def sample(self) -> Tensor:
        return tf.cast(tf.stack([part.sample() for part in self.categoricals], -1), tf.int32)

    def neglogp(self, x: Tensor) -> Tensor:
        return tf.add_n([part.neglogp(x[..., index]) for index, part in enumerate(self.categoricals)])

    def entropy(self) -> Tensor:
        return tf.add_n([part.entropy() for part in self.categoricals])

    def kl(self, other: MultiCategoricalPd) -> Tensor:
        return tf.add_n([ours.kl(theirs) for ours, theirs in zip(self.categoricals, other.categoricals)])


class BernoulliPd(Pd):
    """Independent bits; `flat` is their logits."""

    def __init__(self, logits: Tensor) -> None:
        super().__init__(logits)
        self.logits = logits
        self.mean = tf.sigmoid(logits)

    def mode(self) -> Tensor:
        return tf.round(self.mean)

    def sample(self) -> Tensor:
        return tf.cast(tf.random_uniform(tf.shape(self.mean)) < self.mean, tf.float32)

    def neglogp(self, x: Tensor) -> Tensor:
        """Also the cross-entropy, when `x` holds probabilities."""
        return tf.reduce_sum(tf.nn.softplus(self.logits) - tf.cast(x, tf.float32) * self.logits, -1)

    def entropy(self) -> Tensor:
        return self.neglogp(self.mean)

    def kl(self, other: BernoulliPd) -> Tensor:
        return other.neglogp(self.mean) - self.entropy()


class PdType:
    """A family of distributions, which knows the shapes of its parameters and samples.

    A subclass passes them to this constructor, or overrides `param_shape`, `sample_shape` and `sample_dtype`.
    """

    def __init__(self, param_size: int = 0, sample_shape: Sequence[int] = (), sample_dtype: str = "float32") -> None:
        self._param_size, self._sample_shape, self._sample_dtype = param_size, list(sample_shape), sample_dtype

    def pdclass(self) -> Callable[[Tensor], Pd]:
        raise NotImplementedError

    def pdfromflat(self, flat: Tensor) -> Pd:
        return self.pdclass()(flat)

    def pdfromlatent(
        self, latent_vector: Tensor, init_scale: float = 1.0, init_bias: float = 0.0, init: str = "orthogonal"
    ) -> tuple[Pd, Tensor]:
        """Adds the dense head `pi`; returns the distribution and the head's output."""
        flat = fc(latent_vector, "pi", self.param_shape()[0], init_scale=init_scale, init_bias=init_bias, init=init)
        return self.pdfromflat(flat), flat

    def head(self, variables: Mapping[str, np.ndarray]) -> tuple[Layer, np.ndarray | None]:
        """The head for the NumPy actor, from its variables' values: a layer, and the log std if that is a constant."""
        return Layer(variables["pi/w"], variables["pi/b"], "identity"), None

    def param_shape(self) -> list[int]:
        return [self._param_size]

    def sample_shape(self) -> list[int]:
        return self._sample_shape

    def sample_dtype(self) -> Any:
        return tf.as_dtype(self._sample_dtype)

    def param_placeholder(self, prepend_shape: Sequence[int | None], name: str | None = None) -> Tensor:
        return tf.placeholder(tf.float32, [*prepend_shape, *self.param_shape()], name=name)

    def sample_placeholder(self, prepend_shape: Sequence[int | None], name: str | None = None) -> Tensor:
        return tf.placeholder(self.sample_dtype(), [*prepend_shape, *self.sample_shape()], name=name)

    def __eq__(self, other: Any) -> bool:
        mine, theirs = vars(self), getattr(other, "__dict__", {})
        return type(self) is type(other) and all(np.array_equal(mine[name], theirs.get(name, ())) for name in mine)

    def __hash__(self) -> int:
        return hash(type(self))


class DiagGaussianPdType(PdType):
    """With `bounds`, the network works as if they were -1 and 1: its Gaussian is stretched and moved to fit them."""

    def __init__(
        self, size: int, observation_dependent_var: bool = False, bounds: Space = None, init_std: float = 1.0
    ) -> None:
        super().__init__(2 * size, [size], "float32")
        self.size, self.init_std = size, init_std
        self.observation_dependent_var = observation_dependent_var
        self.rescales = bounds is not None
        low, high = (bounds.low, bounds.high) if self.rescales else (-np.ones(size), np.ones(size))
        bounded = (np.maximum(np.abs(low), np.abs(high)) < 1e30) & (high > low)
        low, high = np.where(bounded, low, -1), np.where(bounded, high, 1)
        # A distribution's parameters are the network's * scale + shift.
        self.scale = np.concatenate([(high - low) / 2, np.ones(size)]).astype(np.float32)
        self.shift = np.concatenate([(high + low) / 2, np.log((high - low) / 2)]).astype(np.float32)

    def pdclass(self) -> Callable[[Tensor], Pd]:
        return DiagGaussianPd

    def pdfromlatent(
        self, latent_vector: Tensor, init_scale: float = 1.0, init_bias: float = 0.0, init: str = "orthogonal"
    ) -> tuple[Pd, Tensor]:
        start = math.log(self.init_std)
        if self.observation_dependent_var:
            biases = np.repeat([init_bias, init_bias + start], self.size)
            return self._finish(
                fc(latent_vector, "pi", 2 * self.size, init_scale=init_scale, init_bias=biases, init=init)
            )
        mean = fc(latent_vector, "pi", self.size, init_scale=init_scale, init_bias=init_bias, init=init)
        return self._finish(
            mean, tf.get_variable("pi/logstd", [1, self.size], initializer=tf.constant_initializer(start))
        )

    def _finish(self, output: Tensor, logstd: Tensor = None) -> tuple[Pd, Tensor]:
        flat = output if logstd is None else tf.concat([output, tf.zeros_like(output) + logstd], axis=1)
        flat = flat * self.scale + self.shift if self.rescales else flat
        return self.pdfromflat(flat), flat if logstd is None else flat[:, : self.size]

    def head(self, variables: Mapping[str, np.ndarray]) -> tuple[Layer, np.ndarray | None]:
        layer, _ = super().head(variables)
        if self.rescales:
            scale, shift = self.scale[: len(layer.b)], self.shift[: len(layer.b)]
            layer = Layer(layer.w * scale, layer.b * scale + shift, "identity")
        return layer, None if self.observation_dependent_var else variables["pi/logstd"][0] + self.shift[self.size :]


class CategoricalPdType(PdType):
    def __init__(self, ncat: int) -> None:
        super().__init__(ncat, [], "int32")
        self.ncat = ncat

    def pdclass(self) -> Callable[[Tensor], Pd]:
        return CategoricalPd


class NaturalGaussianPdType(DiagGaussianPdType):
    """COPOS's Gaussian, linear in its natural parameters: log pi(a) = -a.prec.a / 2 + (latent @ ktprec).a + const."""

    def pdfromlatent(self, latent_vector: Tensor, *_: Any, **__: Any) -> tuple[Pd, Tensor]:
        width, start = var_shape(latent_vector)[1], self.init_std**-2
        prec = tf.get_variable("pi/prec", [1, self.size], initializer=tf.constant_initializer(start))
        ktprec = tf.get_variable(
            "pi/ktprec", [width, self.size], initializer=tf.constant_initializer(start / 2 / width)
        )
        return self._finish(tf.matmul(latent_vector, ktprec) / prec, -0.5 * tf.log(prec))

    def head(self, variables: Mapping[str, np.ndarray]) -> tuple[Layer, np.ndarray | None]:
        prec, w = variables["pi/prec"], variables["pi/ktprec"]
        return super().head({"pi/w": w / prec, "pi/b": np.zeros_like(w[0]), "pi/logstd": -0.5 * np.log(prec)})


class NaturalCategoricalPdType(CategoricalPdType):
    """COPOS's categorical: the logits are latent @ theta, with no bias."""

    def pdfromlatent(self, latent_vector: Tensor, *_: Any, **__: Any) -> tuple[Pd, Tensor]:
        shape = (var_shape(latent_vector)[1], self.ncat)
        start = tf.constant_initializer(np.random.uniform(-0.1, 0.1, shape))
        logits = tf.matmul(latent_vector, tf.get_variable("pi/theta", shape, initializer=start))
        return self.pdfromflat(logits), logits

    def head(self, variables: Mapping[str, np.ndarray]) -> tuple[Layer, np.ndarray | None]:
        return Layer(variables["pi/theta"], np.zeros(self.ncat, np.float32), "identity"), None


class MultiCategoricalPdType(PdType):
    def __init__(self, nvec: Sequence[int]) -> None:
        super().__init__(int(sum(nvec)), [len(nvec)], "int32")
        self.ncats = nvec

    def pdclass(self) -> Callable[[Tensor], Pd]:
        return functools.partial(MultiCategoricalPd, self.ncats)


class BernoulliPdType(PdType):
    def __init__(self, size: int) -> None:
        super().__init__(size, [size], "int32")
        self.size = size

    def pdclass(self) -> Callable[[Tensor], Pd]:
        return BernoulliPd


def make_pdtype(
    ac_space: Space,
    observation_dependent_var: bool = False,
    rescale_actions: bool = False,
    init_std: float = 1.0,
    copos: bool = False,
) -> PdType:
    if isinstance(ac_space, spaces.Box) and len(ac_space.shape) == 1:
        if not (observation_dependent_var or rescale_actions or copos) and init_std == 1:
            return DiagGaussianPdType(ac_space.shape[0])  # a fork may have put its own class under this name
        gaussian = NaturalGaussianPdType if copos else DiagGaussianPdType
        bounds = ac_space if rescale_actions else None
        return gaussian(ac_space.shape[0], observation_dependent_var and not copos, bounds, init_std)
    if isinstance(ac_space, spaces.Discrete):
        return (NaturalCategoricalPdType if copos else CategoricalPdType)(int(ac_space.n))
    if copos:
        raise UserError(f"COPOS needs Box or Discrete actions, not {ac_space}. Use trpo_mpi or ppo2.")
    if isinstance(ac_space, spaces.MultiDiscrete):
        return MultiCategoricalPdType(ac_space.nvec)
    if isinstance(ac_space, spaces.MultiBinary):
        return BernoulliPdType(int(ac_space.shape[0]))
    raise UserError(
        f"No distribution fits the actions {ac_space}. Use a flat Box, Discrete, MultiDiscrete or MultiBinary."
    )


def shape_el(v: Tensor, i: int) -> Any:
    """The size of an axis: a number if the graph knows it, and else a tensor."""
    size = var_shape(v)[i]
    return tf.shape(v)[i] if size is None else size
