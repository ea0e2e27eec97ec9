"""What a network is, and the registry that finds one by name. The networks themselves are in models.py."""

from __future__ import annotations

import functools
import inspect
import re
from dataclasses import dataclass, field
from typing import Any, Callable, Mapping

from baselines_imit.common.layers import conv_to_fc
from baselines_imit.runtime import activations, expressions
from baselines_imit.runtime.errors import UserError, did_you_mean
from baselines_imit.runtime.imports import find_user_object
from baselines_imit.runtime.tf import Tensor, tf

mapping: dict[str, Callable[..., Network]] = {}


@functools.lru_cache(maxsize=None)
def _unpacking(tensor_class: type) -> type:
    """In the baselines of 2018 a network returned a pair, and later a tensor. Forks of both kinds call ours."""
    return type("Latent", (tensor_class,), {"__iter__": lambda latent: iter((latent, None)), "__slots__": ()})


@dataclass(frozen=True)
class Network:
    """A network function that remembers how it was made, so that it can be printed, saved and varied."""

    name: str | None
    kwargs: Mapping[str, Any]
    function: Callable[[Tensor], Any] = field(compare=False)

    def __call__(self, x: Tensor, *args: Any, **kwargs: Any) -> Any:
        """The latent, which also unpacks as (latent, None); for a recurrent network, the pair itself."""
        output = self.function(x, *args, **kwargs)
        if isinstance(output, tuple):
            return output
        latent = tf.identity(output)
        latent.__class__ = _unpacking(latent.__class__)
        return latent

    def build(self, x: Tensor) -> tuple[Tensor, Mapping[str, Any] | None]:
        """The latent [N, width], and a recurrent network's S, M, state and initial_state; None for other networks."""
        output = self.function(x)
        latent, recurrent = output if isinstance(output, tuple) else (output, None)
        return conv_to_fc(latent), recurrent

    def latent(self, x: Tensor) -> Tensor:
        latent, recurrent = self.build(x)
        if recurrent is not None:
            raise UserError(
                f"The network {self} is recurrent, which only ppo2's policy may be. Use a feed-forward one."
            )
        return latent

    @property
    def is_recurrent(self) -> bool:
        return getattr(self.function, "is_recurrent", False)

    @property
    def text(self) -> str | None:
        """What `make_network` rebuilds this network from; None if no text can."""
        return str(self) if self.name is not None and _parse(str(self))[0] == self.name else None

    @property
    def init(self) -> str:
        """The initialiser that heads on this network use."""
        return getattr(self.function, "init", "orthogonal")

    def __repr__(self) -> str:
        if self.name is None:
            return repr(self.function)
        shown = {key: (callable(value) and activations.name_of(value)) or value for key, value in self.kwargs.items()}
        return f"{self.name}({', '.join(f'{key}={value!r}' for key, value in shown.items())})"


def register(name: str) -> Callable[[Callable[..., Any]], Callable[..., Network]]:
    """Decorates a builder, so that `network=name` finds it."""

    def decorate(builder: Callable[..., Any]) -> Callable[..., Network]:
        mapping[name] = _named(name, builder)
        return mapping[name]

    return decorate


def _named(name: str, builder: Callable[..., Any]) -> Callable[..., Network]:
    @functools.wraps(builder)
    def build(*args: Any, **kwargs: Any) -> Network:
        named = dict(zip(inspect.signature(builder).parameters, args), **kwargs)
        return Network(name, named, builder(*args, **kwargs))

    return build


def _users_builder(reference: str) -> Callable[..., Network]:
    """'module:name' is a builder, or the network function itself if it has a required first argument: its input."""
    function = inspect.unwrap(find_user_object(reference))
    parameters = list(inspect.signature(function).parameters.values())
    takes_input = any(it.kind is it.POSITIONAL_OR_KEYWORD and it.default is it.empty for it in parameters[:1])
    if not takes_input:
        return _named(reference, function)

    def builder(**kwargs: Any) -> Callable[[Tensor], Any]:
        return functools.partial(function, **kwargs)

    builder.__signature__ = inspect.Signature(parameters[1:])  # type: ignore[attr-defined]
    return _named(reference, builder)


def _parse(text: str) -> tuple[str, dict[str, Any]]:
    """The name and the keywords in 'name', 'name(key=value)' or 'module:name(key=value)'."""
    module = re.match(r"[\w.]+:", text)
    prefix = module.group() if module else ""
    name, kwargs = expressions.parse_call(text[len(prefix) :])
    return prefix + name, kwargs


def get_network_builder(name: Any) -> Any:
    """The builder registered under `name`, or that of 'module:name'. A callable is returned as it is."""
    if callable(name):
        return name
    if isinstance(name, str) and ":" in name and name not in mapping:
        return _users_builder(name)
    if not isinstance(name, str) or name not in mapping:
        raise UserError(
            f"Unknown network {name!r}.{did_you_mean(str(name), mapping)} The networks are: {', '.join(mapping)}. "
            "Name one of your own as module:name."
        )
    return mapping[name]


def _name_and_kwargs(network: Any) -> tuple[Any, Mapping[str, Any]]:
    if isinstance(network, Network):
        return network.name, network.kwargs
    return (None, {}) if callable(network) else _parse(str(network))


def network_keywords(network: Any) -> list[str]:
    """The keywords that `make_network(network, ...)` takes; one that starts with ** stands for any."""
    name, _ = _name_and_kwargs(network)
    parameters = {} if name is None else inspect.signature(get_network_builder(name)).parameters
    return [f"**{key}" if it.kind is it.VAR_KEYWORD else key for key, it in parameters.items()]


def make_network(network: Any, **kwargs: Any) -> Network:
    """From a name, a text such as 'mlp(num_hidden=32)', a Network or a plain function; `kwargs` go to its builder."""
    name, own = _name_and_kwargs(network)
    if name is None:
        if kwargs:
            raise UserError(
                f"{', '.join(kwargs)} cannot be applied to a network that is already a function. Leave it out."
            )
        return network if isinstance(network, Network) else Network(None, {}, network)
    builder, keywords = get_network_builder(name), {**own, **kwargs}
    try:
        inspect.signature(builder).bind(**keywords)
    except TypeError as error:
        raise UserError(
            f"The network {name} {error}. It takes: {', '.join(network_keywords(name)) or 'nothing'}."
        ) from None
    return builder(**keywords)
