"""stable-baselines3, sb3-contrib, and the imitation library's policies: a .zip, or the file of `policy.save`."""

from __future__ import annotations

import re
from typing import Any, Mapping

import numpy as np

from baselines_imit.formats.description import (
    NO_BOUND,
    NO_NOISE,
    Description,
    Hidden,
    Weights,
    dense_layer,
    pixel_scaling,
)
from baselines_imit.formats.sb_settings import SavedSettings, class_name, side_by_side
from baselines_imit.formats.tf_variables import convolutions, has_convolutions
from baselines_imit.runtime import spaces
from baselines_imit.runtime.gym import Space
from baselines_imit.runtime.gym import spaces as gym_spaces
from baselines_imit.runtime.mixed_layers import GsdeHead, Lstm
from baselines_imit.storage import statistics
from baselines_imit.storage.limits import Refused

__all__ = ["read"]

_ORIGIN = "stable-baselines3"
_KNOWN_EXTRACTORS = ("stable_baselines3.common.torch_layers.", "imitation.policies.base.NormalizeFeaturesExtractor")
_NOT_ACTING = re.compile(r"critic|\w+_target\.|lstm_critic\.|vf_features_extractor\.|(mlp_extractor\.)?value_net\.")
_RUNNING_NORM_EPSILON = 1e-5
_GSDE = "It explores by gSDE. Sampled actions have the same spread here, but new noise at every step."
_HER = "It was trained with HER, and takes a goal env's observation and desired_goal joined in that order."
_MASKS = "It was trained with action masks, which are not applied here, so it may choose invalid actions."


class _StateDict:
    """Weights by name. Each is taken once, so that those that no layer explains are noticed."""

    def __init__(self, weights: Mapping[str, np.ndarray]) -> None:
        self.left = dict(weights)

    def has(self, prefix: str) -> bool:
        return any(name.startswith(prefix) for name in self.left)

    def take(self, name: str) -> np.ndarray:
        return np.asarray(self.left.pop(name), np.float32)

    def layer(self, name: str) -> Weights:
        """A Linear or a Conv2d, with its axes in TensorFlow's order."""
        w = self.take(f"{name}.weight")
        if w.ndim not in (2, 4):
            raise Refused(f"it has a normalisation layer ({name}), which is not supported")
        b = self.take(f"{name}.bias") if f"{name}.bias" in self.left else np.zeros(len(w), np.float32)
        return np.ascontiguousarray(w.T if w.ndim == 2 else w.transpose(2, 3, 1, 0)), b

    def sequence(self, name: str) -> list[Weights]:
        """The layers of a Sequential in which each is followed by its activation, or a single layer."""
        if f"{name}.weight" in self.left:
            return [self.layer(name)]
        layers: list[Weights] = []
        while f"{name}.{2 * len(layers)}.weight" in self.left:
            layers.append(self.layer(f"{name}.{2 * len(layers)}"))
        return layers


def read(settings: Mapping[str, Any], weights: Mapping[str, np.ndarray]) -> Description:
    saved, state = SavedSettings(settings), _StateDict(weights)
    extractor = class_name(saved.kwargs.get("features_extractor_class"))
    if extractor and not extractor.startswith(_KNOWN_EXTRACTORS):
        raise Refused(f"it has a custom features extractor ({extractor}), and only its author's code can run that")
    if any(".extractors." in name for name in weights):
        raise Refused("it runs a network on a part of a Dict observation, which is not supported")
    # A weight or a scope that only this kind of policy has, the kind's reader, and the scope of its features.
    kinds = [
        ("action_net.bias", _actor_critic, "pi_" if state.has("pi_features_extractor.") else ""),
        ("action_net.", _ars, ""),
        ("q_net.", _dqn, "q_net."),
        ("quantile_net.", _qr_dqn, "quantile_net."),
        ("actor.log_std", _sac, "actor."),
        ("actor.mu.", _td3, "actor."),
    ]
    if ".ars." in saved.policy:  # whose earliest linear policy has the names of an actor-critic's head
        del kinds[0]
    kind = next((kind for kind in kinds if state.has(kind[0])), None)
    if kind is None:
        raise Refused(f"its policy ({saved.policy}) has none of the networks of stable-baselines3 or sb3-contrib")
    _, read_kind, scope = kind
    found = read_kind(saved, state)
    _add_features(found, saved, state, f"{scope}features_extractor")
    for name in state.left:
        is_second_name = bool(scope) and name.startswith("features_extractor.")
        if not is_second_name and not _NOT_ACTING.match(name):
            raise Refused(f"it has a custom network, and only its author's code says what {name} does")
    if isinstance(found.head, GsdeHead):
        found.notes.append(_GSDE)
    if "goal_selection_strategy" in settings:  # later versions keep it elsewhere, and have a Dict space
        found.notes.append(_HER)
    if "maskable" in saved.policy.lower():
        found.notes.append(_MASKS)
    return saved.complete(found)


def _actor_critic(saved: SavedSettings, state: _StateDict) -> Description:
    """PPO, A2C, TRPO, RecurrentPPO and MaskablePPO."""
    memory, shared = _lstms(state), state.sequence("mlp_extractor.shared_net")
    hidden: list[Hidden] = [*memory, *shared, *state.sequence("mlp_extractor.policy_net")]
    head = state.layer("action_net")
    found = Description(_ORIGIN, hidden, head, "tanh", shared_layers=len(shared))
    if not memory and saved.kwargs.get("share_features_extractor", True):
        found.value = state.sequence("mlp_extractor.value_net") + state.sequence("value_net")
    logstd = state.take("log_std") if state.has("log_std") else None
    if logstd is not None and logstd.ndim == 2:
        found.head = _gsde_head(saved, head, logstd, NO_BOUND)
        found.squashed = bool(saved.kwargs.get("squash_output"))
    else:
        found.logstd = logstd
    return found


def _lstms(state: _StateDict) -> list[Lstm]:
    def reordered(gates: np.ndarray) -> np.ndarray:
        write, keep, candidate, read = np.split(gates, 4)
        return np.concatenate([write, keep, read, candidate]).T

    layers: list[Lstm] = []
    while state.has(f"lstm_actor.weight_ih_l{len(layers)}"):
        names = [f"lstm_actor.{part}_l{len(layers)}" for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")]
        wx, wh, *biases = (reordered(state.take(name)) for name in names if name in state.left)
        layers.append(Lstm(wx, wh, sum(biases, np.zeros(wh.shape[1], np.float32))))
    return layers


def _gsde_head(saved: SavedSettings, mean: Weights, logstd: np.ndarray, clip: float) -> GsdeHead:
    std = np.exp(logstd)
    if saved.kwargs.get("use_expln"):
        std = np.where(logstd > 0, np.log1p(np.abs(logstd)) + 1, std)
    return GsdeHead(mean[0], mean[1], std * np.ones_like(mean[0]), clip)


def _ars(saved: SavedSettings, state: _StateDict) -> Description:
    """Its MLP squashes Box actions by default, and its linear policy clips them."""
    *hidden, head = state.sequence("action_net")
    found = Description(f"{_ORIGIN} ARS", hidden, head, "relu", trainable=False)
    if spaces.is_box(saved.action_space):
        found.logstd = np.full(len(head[1]), NO_NOISE)
        is_linear = "Linear" in saved.policy if saved.policy else not hidden
        found.squashed = bool(saved.kwargs.get("squash_output", not is_linear))
    return found


def _dqn(saved: SavedSettings, state: _StateDict) -> Description:
    *hidden, head = state.sequence("q_net.q_net")
    return Description(f"{_ORIGIN} DQN", hidden, head, "relu", trainable=False)


def _qr_dqn(saved: SavedSettings, state: _StateDict) -> Description:
    """The outputs are [quantiles, actions]. Their mean over the quantiles is one linear layer."""
    *hidden, (w, b) = state.sequence("quantile_net.quantile_net")
    actions = int(saved.action_space.n)
    head = w.reshape(len(w), -1, actions).mean(1, float), b.reshape(-1, actions).mean(0, float)
    return Description(f"{_ORIGIN} QR-DQN", hidden, head, "relu", trainable=False)


def _sac(saved: SavedSettings, state: _StateDict) -> Description:
    """SAC and TQC, whose actors are the same."""
    learner = "TQC" if "tqc" in saved.policy.lower() else "SAC"
    if state.has("actor.latent_pi.0.ra_mean"):
        raise Refused("it is a CrossQ actor, whose batch renormalisation is not supported")
    hidden, clips_means = state.sequence("actor.latent_pi"), state.has("actor.mu.0.")
    (mean,) = state.sequence("actor.mu")
    head: Weights | GsdeHead
    if "actor.log_std" in state.left:
        clip = float(saved.kwargs.get("clip_mean", 2.0)) if clips_means else NO_BOUND
        head = _gsde_head(saved, mean, state.take("actor.log_std"), clip)
    else:
        head = side_by_side(mean, state.layer("actor.log_std"))
    return Description(f"{_ORIGIN} {learner}", hidden, head, "relu", trainable=False, squashed=True)


def _td3(saved: SavedSettings, state: _StateDict) -> Description:
    """TD3 and DDPG."""
    *hidden, head = state.sequence("actor.mu")
    logstd = np.full(len(head[1]), NO_NOISE)
    return Description(f"{_ORIGIN} TD3", hidden, head, "relu", logstd=logstd, trainable=False, squashed=True)


def _add_features(found: Description, saved: SavedSettings, state: _StateDict, scope: str) -> None:
    """Puts the features extractor in front: the Nature CNN, imitation's running normalisation, or nothing."""
    space = saved.observation_space
    if _is_pixels(space) and saved.kwargs.get("normalize_images", True):
        found.scalings = [pixel_scaling()]
    if state.has(f"{scope}.normalize.count"):
        mean, var, count = (state.take(f"{scope}.normalize.{it}") for it in ("running_mean", "running_var", "count"))
        if found.scalings:
            raise Refused("it normalises flattened images, which is not supported")
        shape = spaces.as_box(space).shape
        moments = statistics.moments(mean.reshape(shape), var.reshape(shape), count)
        found.statistics.update(ob_rms=moments, clipob=NO_BOUND, epsilon=_RUNNING_NORM_EPSILON)
    elif any(_is_pixels(part) for _, part in spaces.parts(space) or []):
        raise Refused("its Dict observation has an image, which is not supported")

    features = convolutions(state.sequence(f"{scope}.cnn"), "VALID")
    if has_convolutions(features):
        w, b = state.layer(f"{scope}.linear.0")
        features.append(dense_layer((_channels_last(w, len(vars(features[-1])["b"])), b), "relu"))
        found.hidden, found.shared_layers = [*features, *found.hidden], found.shared_layers + len(features)
    elif _is_pixels(space) and len(set(space.shape)) > 1:
        first, *others = [*found.hidden, found.head]
        if not isinstance(first, tuple):
            return
        layers: Any = [(_channels_last(first[0], space.shape[0]), first[1]), *others]
        found.hidden, found.head, found.trainable = layers[:-1], layers[-1], False
    else:
        return
    found.observation_space = gym_spaces.Box(
        np.moveaxis(space.low, 0, -1), np.moveaxis(space.high, 0, -1), dtype=space.dtype
    )


def _is_pixels(space: Space) -> bool:
    is_bytes = spaces.is_box(space) and len(space.shape) == 3 and space.dtype == np.uint8
    return bool(is_bytes and np.all(space.low == 0) and np.all(space.high == 255))


def _channels_last(w: np.ndarray, channels: int) -> np.ndarray:
    """The file's images are [channels, height, width], and an env's [height, width, channels]. Reorders the rows."""
    return w.reshape(channels, -1, w.shape[1]).transpose(1, 0, 2).reshape(w.shape)
