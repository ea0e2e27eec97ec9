"""The policy and value networks with their session and running statistics: what a model file stores."""

from __future__ import annotations

import collections
import dataclasses
from typing import Any

import numpy as np

from baselines_imit import logger
from baselines_imit.common import mpi_running_mean_std
from baselines_imit.common.distributions import DiagGaussianPdType
from baselines_imit.common.models import Mlp
from baselines_imit.common.policies import build_policy
from baselines_imit.common.running_mean_std import RunningMeanStd
from baselines_imit.common.tf_util import function
from baselines_imit.engine.normalizer import Normalizer
from baselines_imit.engine.settings import LearnerSettings
from baselines_imit.engine.workspace import Workspace
from baselines_imit.formats.model_file import ModelFile
from baselines_imit.runtime import clipped_gaussian, mpi
from baselines_imit.runtime.env_api import env_id_of, env_kwargs_of
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import Env
from baselines_imit.runtime.policy import Policy, Scaling
from baselines_imit.runtime.settings import to_json
from baselines_imit.runtime.tf import tf
from baselines_imit.runtime.variables import ScopeVariables


class Agent(Workspace):
    """Observations are scaled once: by `normalizer` before the graph, or else by the filter `pi.rms` inside it."""

    def __init__(self, env: Env, settings: LearnerSettings) -> None:
        self.settings = settings
        self.normalizer = Normalizer(env)
        self.venv = self.normalizer.raw_env
        small = len(self.venv.observation_space.shape) < 3 or isinstance(settings.network.function, Mlp)
        super().__init__(settings.seed, small)
        self.freezes_statistics = False  # of observations
        self.knows_its_inputs = False  # whether the weights were fitted here, where the normalisation is on record

        start = settings.start_model
        same_inputs = start is not None and start.observation_space.shape == self.venv.observation_space.shape
        if start is None or not same_inputs:
            with_filter = settings.normalize_observations and self.normalizer.wrapper.ob_scaling() is None
        else:
            with_filter = "runningsum" in start.variables
        with self.building("pi") as scope:
            self.build_networks(with_filter)
            self.variables = ScopeVariables(self.session, scope)
        self.variables.write(mpi.world().from_root(self.variables.read))
        if start is not None and settings.transfer_weights:
            self._transfer(start, same_inputs)
        elif start is not None:
            self.load(start)

    def build_networks(self, with_filter: bool) -> None:
        """Makes `pi` and every variable, in the current scope."""
        settings = self.settings
        policy_fn = build_policy(
            self.venv,
            settings.network,
            normalize_observations=with_filter,
            init_std=settings.init_std,
            **settings.head(),
        )
        X = tf.placeholder(tf.float32, [None, *self.venv.observation_space.shape], name="Ob")
        self.pi = policy_fn(observ_placeholder=X)
        actions = self.pi.pdtype.sample_placeholder([None])
        self._judge = function([*self.pi.inputs, actions], [self.pi.vf, self.pi.pd.neglogp(actions)])
        self._distribution = function(self.pi.inputs, self.pi.pd.flatparam())

    def trainable(self, part: str = "") -> list[Any]:
        """The variables of the policy ('pi'), of the value function alone ('vf'), or of both."""
        return [variable for name, variable in self.variables.trainable.items() if name.startswith(part)]

    def update_statistics(self, obs: np.ndarray) -> None:
        """Adds every rank's raw observations [N, ...]."""
        self.knows_its_inputs = True
        if self.freezes_statistics:
            return
        self.normalizer.update_observations(obs)
        if self.pi.rms is not None and self.normalizer.wrapper.ob_scaling() is None:  # behind one, it stays as loaded
            self.pi.rms.update(obs)

    def inputs(self, obs: np.ndarray) -> np.ndarray:
        """Raw observations as `pi.X` takes them."""
        return self.normalizer.normalize(obs).astype(np.float32)

    def judge(self, inputs: np.ndarray, actions: np.ndarray, S: Any = None, M: Any = None) -> list[np.ndarray]:
        """[values, neglogp of the actions]. A recurrent policy takes S and M, and by default starts afresh."""
        return self._judge(*self.pi.feed(inputs, S, M), actions)

    def distribution(self, inputs: np.ndarray, S: Any = None, M: Any = None) -> np.ndarray:
        """[N, parameters]: logits, or a Gaussian's means followed by its log standard deviations."""
        return self._distribution(*self.pi.feed(inputs, S, M))

    def log_probs(self, obs: np.ndarray, actions: np.ndarray, clipped: bool = False) -> np.ndarray:
        """For raw observations. If `clipped`, of Box actions as the env applies them."""
        if not clipped:
            return -self.judge(self.inputs(obs), actions)[1]
        mean, logstd = np.split(self.distribution(self.inputs(obs)), 2, axis=1)
        return clipped_gaussian.log_probs(actions, mean, np.exp(logstd), self.venv.action_space)

    def actor(self) -> Policy:
        """A policy to act with until the next update: in NumPy for an MLP, through the session otherwise."""
        model = self.model_file()
        if model.layers is None and self.pi.rms is not None:
            model = dataclasses.replace(model, scalings=model.scalings[:-1])  # the graph applies its own filter
        return model.policy(self.pi.head, recurrent=self.pi.S is not None)

    def model_file(self) -> ModelFile:
        variables = self.variables.read()
        network = self.settings.network
        mlp = network.function if isinstance(network.function, Mlp) else None
        layers = None if mlp is None else mlp.layers(variables, "pi")
        scalings = list(filter(None, [self.normalizer.wrapper.ob_scaling()]))
        if self.pi.rms is not None:
            mean, std, _ = self.pi.rms.read()
            scalings.append(Scaling(mean.astype(np.float64), std.astype(np.float64), mpi_running_mean_std.CLIP))
        head, logstd = self.pi.pdtype.head(variables)
        return ModelFile(
            env_id=env_id_of(self.venv),
            env_kwargs=str(env_kwargs_of(self.venv)),
            observation_space=self.venv.observation_space,
            action_space=self.venv.action_space,
            network=mlp.text() if mlp is not None and layers is not None else network.text,
            head={name: to_json(value) for name, value in self.settings.head().items()},
            variables=variables,
            statistics=self.normalizer.state(),
            scalings=scalings,
            layers=None if layers is None else [*layers, head],
            logstd=logstd,
        )

    def statistics(self) -> tuple[RunningMeanStd | None, RunningMeanStd | None]:
        """(ob_rms, ret_rms), as rms-<i> stores them. The filter's variance includes its floor."""
        wrapper = self.normalizer.wrapper
        ob_rms = wrapper.ob_rms if wrapper.norm_obs else None
        if self.pi.rms is not None and ob_rms is None:
            mean, std, count = self.pi.rms.read()
            ob_rms = RunningMeanStd()
            ob_rms.restore({"mean": mean, "var": std.astype(np.float64) ** 2, "count": count})
        return ob_rms, wrapper.ret_rms if wrapper.norm_reward else None

    def load(self, model: ModelFile) -> None:
        """A model that has no value function leaves this agent's as it is."""
        model = model.fitted_to(self.venv)
        self.settings.check_architecture(model)
        kept = {} if "vf/w" in model.variables else {k: v for k, v in self.variables.read().items() if k[:3] == "vf/"}
        self.variables.write({**kept, **self._for_our_bounds(model)})
        self._take_statistics(model)

    def _take_statistics(self, model: ModelFile) -> None:
        self.knows_its_inputs = model.origin == "baselines_imit"
        name = "The model" if model.path is None else f"The model {model}"
        self.normalizer.start_from(model.statistics, name, self.knows_its_inputs, has_filter=self.pi.rms is not None)

    def _for_our_bounds(self, model: ModelFile) -> dict[str, np.ndarray]:
        """A head that is rescaled to other action bounds than this env's gets the weights that act the same here."""
        variables, ours = dict(model.variables), self.pi.pdtype
        if not isinstance(ours, DiagGaussianPdType) or not ours.rescales:
            return variables
        theirs = DiagGaussianPdType(ours.size, bounds=model.action_space)
        factor, offset = theirs.scale / ours.scale, (theirs.shift - ours.shift) / ours.scale
        if np.all(factor == 1) and not offset.any():
            return variables
        if "pi/w" not in variables:
            raise UserError(f"The model {model} was made for other action bounds than this env's. Use its own env.")
        width = len(variables["pi/b"])
        variables["pi/w"] = variables["pi/w"] * factor[:width]
        variables["pi/b"] = variables["pi/b"] * factor[:width] + offset[:width]
        if "pi/logstd" in variables:
            variables["pi/logstd"] = variables["pi/logstd"] + offset[ours.size :]
        return variables

    def _transfer(self, model: ModelFile, same_inputs: bool) -> None:
        """Loads each layer whose variables all fit, and the input scaling if the observations are the same."""
        ours, layers = self.variables.read(), collections.defaultdict(list)
        for name in ours:
            layers[name.rpartition("/")[0] or "filter"].append(name)
        fitting = [
            layer
            for layer, names in layers.items()
            if all(name in model.variables and model.variables[name].shape == ours[name].shape for name in names)
            and (same_inputs or layer != "filter")
        ]
        if not set(fitting) - {"filter"}:
            raise UserError(f"No layer of the model {model} fits this network. Give it the same layer sizes.")
        self.variables.write({**ours, **{name: model.variables[name] for it in fitting for name in layers[it]}})
        if same_inputs:
            self._take_statistics(model)
        if mpi.world().rank == 0:
            fresh = ", ".join(layer for layer in layers if layer not in fitting) or "none"
            logger.info(f"Layers loaded from {model}: {', '.join(fitting)}. Left as initialised: {fresh}.")

    def state(self) -> dict[str, Any]:
        return {"variables": self.variables.read(), "statistics": self.normalizer.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self.variables.write(state["variables"])
        self.normalizer.restore(state["statistics"])
