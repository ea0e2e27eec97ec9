"""The settings that every learner has, part by part, and those of a policy with a value function."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field
from typing import Any, Callable, ClassVar, Collection, Iterable, Mapping, TypeVar

from baselines_imit.callbacks import as_callback
from baselines_imit.common.models import Network, make_network, network_keywords
from baselines_imit.formats.files import announce, read_model
from baselines_imit.formats.model_file import ModelFile
from baselines_imit.runtime import mpi, spaces
from baselines_imit.runtime.errors import UserError, did_you_mean
from baselines_imit.runtime.gym import Env, Space
from baselines_imit.runtime.imports import import_user_module
from baselines_imit.runtime.settings import Schedule, Settings, setting, value_at, with_default
from baselines_imit.storage.files import PathLike

__all__ = [
    "LIMITS",
    "ActorCriticSettings",
    "LearnerSettings",
    "Schedule",
    "TrainingSettings",
    "import_named_modules",
    "setting",
    "value_at",
    "with_default",
]

S = TypeVar("S", bound="TrainingSettings")

LIMITS = ("total_timesteps", "max_iters", "max_episodes")


@dataclass
class BudgetSettings(Settings):
    heading: ClassVar[str] = "Budget"

    total_timesteps: int = setting(
        0, "Stop after this many env steps, summed over ranks.", at_least=0, aliases=["num_timesteps"], main=True
    )
    max_iters: int = setting(0, "Stop after this many iterations.", at_least=0)
    max_episodes: int = setting(0, "Stop after this many episodes, summed over ranks.", at_least=0)
    seed: int | None = setting(
        None, "Fixes the weights, and every rank's own envs, noise and shuffles.", at_least=0, main=True
    )


@dataclass
class PolicySettings(Settings):
    heading: ClassVar[str] = "Policy"

    network: Network = setting(
        "mlp",
        "The policy's network: a name, a call such as 'mlp(num_hidden=32)', or your own as module:name. Its keywords "
        "work as settings too; those of mlp are num_layers, num_hidden, activation, layer_norm and init.",
        aliases=["policy_network"],
        main=True,
    )
    normalize_observations: bool = setting(
        False, "Normalise observations by running statistics, unless a VecNormalize does so already."
    )
    init_path: str | ModelFile | None = setting(
        None, "A model to start from, with its observation normalisation.", aliases=["model_load_path"], main=True
    )
    load_path: str | ModelFile | None = setting(None, "The same as init_path.")
    transfer_weights: bool = setting(False, "Load only the layers of that model that fit, and list them.")


@dataclass
class OutputSettings(Settings):
    heading: ClassVar[str] = "Saving, logging and evaluation"

    save_path: str | None = setting(None, "A file for the last model.")
    checkpoint_dir: str | None = setting(None, "The folder for model-<i> and rms-<i>. A command uses its run folder.")
    save_interval: int = setting(
        1, "Save when the iteration is a multiple of this; 0 saves only at the end.", at_least=0
    )
    keep_last: int = setting(0, "Keep only this many saved iterations; 0 keeps all.", at_least=0)
    store_ckpt: bool = setting(False, "Save and keep every iteration, whatever save_interval and keep_last say.")
    log_interval: int = setting(1, "Log a row every this many iterations.", at_least=1)
    render: bool = setting(False, "Show rank 0's env in a window.")
    eval_interval: int = setting(
        0, "Evaluate the policy every this many iterations; 0 never does.", at_least=0, main=True
    )
    num_eval: int = setting(
        50, "Deterministic episodes in each evaluation, and in a command's last one, which 0 skips.", at_least=0
    )


@dataclass
class TrainingSettings(OutputSettings, PolicySettings, BudgetSettings):
    """What the loop and the command line need of every learner."""

    imitates: ClassVar[bool] = False
    generates: ClassVar[bool] = False  # whether the learner can be an adversarial learner's generator
    save_path_is_folder: ClassVar[bool] = False  # and load_path then means evaluate
    needs_env: ClassVar[bool] = True
    trains_recurrent: ClassVar[bool] = False

    # These are for calls of learn(); docs/python.md describes them.
    callback: Any = field(default=None, repr=False)
    init_fn: Callable[[], Any] | None = field(default=None, repr=False)  # called before the first iteration
    update_fn: Callable[[int], Any] | None = field(default=None, repr=False)  # after each, with its number from 1
    env_id: str | None = field(default=None, repr=False)
    eval_env: Env = field(default=None, repr=False)
    make_eval_env: Callable[[], Env] | None = field(default=None, repr=False)
    scoring_env: Env = field(default=None, repr=False)
    before_state: Callable[[], Any] | None = field(default=None, repr=False)  # all ranks call it before one is saved
    resume_from: PathLike | None = field(default=None, repr=False)
    chosen: Collection[str] = field(default=(), repr=False, compare=False)  # the settings that the user changed

    def __post_init__(self) -> None:
        super().__post_init__()
        self.network = make_network(self.network)
        limits = [name for name in LIMITS if getattr(self, name)]
        if len(limits) > 1:
            raise UserError(f"Only one limit may be positive, but {' and '.join(limits)} are. Set the others to 0.")
        if self.init_path is not None and self.load_path is not None:
            raise UserError("init_path and load_path both name a model to load. Give one of them.")
        if self.callback is not None and not callable(self.callback):
            as_callback(self.callback)
        if self.eval_interval and not self.num_eval:
            raise UserError("eval_interval needs episodes to evaluate. Give a positive num_eval.")
        if self.network.is_recurrent and not self.trains_recurrent:
            raise UserError(
                f"The network {self.network} is recurrent, and this learner trains only feed-forward policies. "
                "Use a feed-forward network, or --alg=ppo2."
            )

    @classmethod
    def class_for(cls: type[S], values: Mapping[str, Any]) -> type[S]:
        """The class that has all the settings of a learner with these values: one may name a part with its own."""
        return cls

    @classmethod
    def has_setting(cls, name: str) -> bool:
        return name in cls.spellings()

    @classmethod
    def from_kwargs(cls: type[S], kwargs: Mapping[str, Any], also_known: Iterable[str] = ()) -> S:
        """Takes old spellings and the network's keywords too. `also_known` widens the suggestions for a typo."""
        cls = cls.class_for(kwargs)
        values = cls.canonical(kwargs)
        fields = {it.name for it in dataclasses.fields(cls)}
        network = values.get("network") or "mlp"
        keywords = network_keywords(network)
        network_kwargs = {name: values.pop(name) for name in list(values) if name not in fields}
        for name in network_kwargs:
            if name not in keywords and not any(keyword.startswith("**") for keyword in keywords):
                hint = did_you_mean(name, [*cls.spellings(), *keywords, *also_known])
                raise UserError(
                    f"Unknown setting '{name}' for this learner.{hint} `--alg=NAME --help --all` lists its settings."
                )
        defaults = cls.default_values()
        chosen = [name for name in values if name in defaults and not _is_default(values[name], defaults[name])]
        return cls(**{"chosen": chosen, **values, "network": make_network(network, **network_kwargs)})

    @classmethod
    def layered(cls, *layers: Mapping[str, Any]) -> dict[str, Any]:
        """Later layers win, and a layer that names a limit replaces all earlier limits."""
        values: dict[str, Any] = {}
        for layer in map(cls.canonical, layers):
            if any(name in layer for name in LIMITS):
                values = {name: value for name, value in values.items() if name not in LIMITS}
            values.update(layer)
        return values

    def as_kwargs(self) -> dict[str, Any]:
        return {it.name: getattr(self, it.name) for it in dataclasses.fields(self)}

    def without_effect(self, action_space: Space) -> dict[str, str]:
        """The settings that nothing reads, given the others, each with the reason. A user who changed one is told."""
        reasons = {}
        if self.init_path is None and self.load_path is None:
            reasons["transfer_weights"] = "no model is loaded; give init_path"
        if self.store_ckpt:
            reasons.update(dict.fromkeys(["save_interval", "keep_last"], "store_ckpt saves and keeps every iteration"))
        return reasons

    @property
    def has_budget(self) -> bool:
        return any(getattr(self, name) for name in LIMITS)

    def without_budget(self) -> dict[str, Any]:
        """The keywords with which nothing is trained."""
        return dict.fromkeys(LIMITS, 0)

    def budget_spent(self, iterations: int, steps: int, num_env: int) -> int:
        """How much of total_timesteps these iterations have used, which took `steps` over all ranks."""
        return steps

    def check_budget(self, num_env: int) -> None:
        """Refuses a positive budget in which no iteration fits. Only a learner that rounds down can have one."""

    @property
    def uses_demonstrations(self) -> bool:
        return self.imitates

    @property
    def warmup_updates(self) -> int:
        """How many of the first updates leave the policy as it is."""
        return 0

    def pretrain(self, agent: Any) -> bool:
        """Prepares the policy before the first iteration, if the settings ask for that. Returns whether it did."""
        return False

    @property
    def only_evaluates(self) -> bool:
        return self.save_path_is_folder and self.load_path is not None

    def batch_size(self, num_env: int) -> int:
        """The env steps in a rank's batch."""
        return 0

    @property
    def start_model(self) -> ModelFile | None:
        source = self.init_path or self.load_path
        return None if source is None else read_model(source)

    def with_inputs(self: S, env: Env) -> S:
        """A copy in which paths are replaced by their contents, read on rank 0 and checked against the env."""
        spaces.check_supported(env.observation_space, env.action_space)
        if self.init_path is None and self.load_path is None:
            return self
        model = mpi.world().from_root(lambda: self.start_model)
        assert model is not None
        if not model.variables:
            raise UserError(
                f"The model {model} ({model.origin}) can be evaluated and recorded, but not trained further."
            )
        model = announce(model)
        if not self.transfer_weights:
            model = model.fitted_to(env)
            self.check_architecture(model)
        loaded: dict[str, Any] = {"load_path" if self.init_path is None else "init_path": model}
        return dataclasses.replace(self, **loaded)

    def head(self) -> dict[str, Any]:
        """What shapes the model besides the network. A model file stores it."""
        return {}

    def check_architecture(self, model: ModelFile) -> None:
        """Weights can fit a network in shape and still be wrong for it, as with another activation."""
        saved, spellings = model.architecture(), self.spellings()
        ours = {name: value for name, value in self.head().items() if not isinstance(value, Network)}
        for name in {*saved, *ours} - set(spellings):  # the learner decides these, and no flag can
            if (saved.get(name) is True) != (ours.get(name) is True):
                raise UserError(
                    f"Of the model {model} and this learner, only one has {name.upper()}'s head. "
                    "Add --transfer_weights."
                )
        differs = any(saved.get(name, value) != value for name, value in ours.items())
        if model.layers is not None:
            differs |= make_network(saved["network"]).function != self.network.function
        if differs:
            flags = " ".join(f'--{name}="{value}"' for name, value in saved.items() if name in spellings)
            raise UserError(
                f"The model {model} was trained with another network than {self.network}. Use its own: {flags}"
            )


@dataclass
class ActorCriticSettings(TrainingSettings):
    """For a learner whose model is an `Agent`: a distribution over actions, and a value function."""

    heading: ClassVar[str] = "Policy"

    value_network: Network | str = setting(
        "copy", "'copy' for a second network like the policy's, 'shared' for the same one, or a network of its own."
    )
    shared_layers: int = setting(0, "The value network starts from this many layers of an mlp policy.", at_least=0)
    init_std: float = setting(1.0, "The standard deviation that Box actions start with.", above=0)
    observation_dependent_var: bool = setting(False, "The network gives the log std of Box actions too.")
    rescale_actions: bool = setting(
        False, "Let the network work as if Box actions lay in [-1, 1]. Actions themselves stay in the env's units."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.value_network = "shared" if self.value_network in (None, "None") else self.value_network
        if self.value_network not in ("copy", "shared"):
            self.value_network = make_network(self.value_network)

    def head(self) -> dict[str, Any]:
        """The keywords of `build_policy`."""
        names = ("value_network", "shared_layers", "observation_dependent_var", "rescale_actions")
        return {name: getattr(self, name) for name in names}

    def without_effect(self, action_space: Space) -> dict[str, str]:
        reasons = super().without_effect(action_space)
        if not spaces.is_box(action_space):
            for name in ("init_std", "observation_dependent_var", "rescale_actions"):
                reasons[name] = "the actions are not continuous"
        elif (self.init_path or self.load_path) and not self.transfer_weights:
            reasons["init_std"] = "the model that is loaded brings its own"
        return reasons


LearnerSettings = ActorCriticSettings  # its released name


def _is_default(value: Any, default: Any) -> bool:
    return isinstance(value, (bool, int, float, str, type(None))) and value == default


def import_named_modules(values: Mapping[str, Any]) -> None:
    """Imports the modules of the networks and reward forms that a user gave as 'module:name'."""
    for name, value in values.items():
        if str(name).endswith(("network", "form")) and isinstance(value, str):
            module, colon, _ = value.partition("(")[0].partition(":")
            if colon:
                import_user_module(module)
