"""From what was typed to every setting of a run.

Later layers win: the fields' defaults, the preset, the model that is loaded, the --config file, and the flags.
"""

from __future__ import annotations

import contextlib
import dataclasses
import os
from dataclasses import dataclass, field
from typing import Any, Collection, Mapping

from baselines_imit import registry
from baselines_imit.engine.demonstration_settings import DemonstrationSettings
from baselines_imit.engine.presets import Preset, Situation, original
from baselines_imit.engine.settings import LIMITS, TrainingSettings, import_named_modules
from baselines_imit.envs.stand_in import NO_ENV
from baselines_imit.formats.files import read_model
from baselines_imit.runs.config_file import SettingsOfRun, read_config
from baselines_imit.runs.environment import build_scoring_env, count_envs, options_of_model
from baselines_imit.runs.options import RunOptions
from baselines_imit.runtime import expressions, mpi, spaces
from baselines_imit.runtime.errors import UserError, did_you_mean
from baselines_imit.runtime.imports import import_user_module
from baselines_imit.runtime.settings import convert, to_json
from baselines_imit.runtime.tasks import LIBRARY_TYPES, task_name
from baselines_imit.storage.files import user_path

__all__ = ["Plan", "RunOptions", "make_plan", "presets_of", "settings_class", "with_config"]

_CHOOSE_THE_METHOD = ("alg", "preset", "generator", "discriminator")


@dataclass
class Plan:
    options: RunOptions
    settings: Any  # the learner's
    sources: dict[str, str] = field(default_factory=dict)  # by setting: default, preset, env, model, config or flag
    changed: list[str] = field(default_factory=list)  # the settings that the user gave other values than they had

    @property
    def trains(self) -> bool:
        """False if the command only evaluates or plays a loaded model."""
        settings = self.settings
        if self.options.eval_only or settings.only_evaluates:
            return False
        return settings.has_budget or (settings.load_path is None and settings.init_path is None)

    def as_dict(self) -> dict[str, Any]:
        return {**self.settings.as_dict(), **self.options.as_dict()}


def with_config(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The flags, laid over the settings of their --config file."""
    flags = RunOptions.canonical(flags)
    folder = flags.get("log_path") or os.environ.get("OPENAI_LOGDIR")
    asks = RunOptions(**{name: flags[name] for name in ("resume", "eval_only") if name in flags})
    same_run = bool(asks.resume and folder and flags.get("config") is None)
    if same_run:  # its settings need not be typed again
        saved = user_path(folder or "") / "config.json"
        flags["config"] = mpi.world().from_root(lambda: str(saved) if saved.exists() else None)
    if asks.eval_only and not _names_a_model(flags):
        flags["load_path"] = folder
    if flags.get("config") is None:
        return flags
    saved_settings = mpi.world().from_root(lambda: read_config(user_path(flags["config"]), same_run))
    from_file = RunOptions.canonical(saved_settings)
    if isinstance(from_file.get("env_kwargs"), dict):
        from_file["env_kwargs"] = expressions.parse_within(from_file["env_kwargs"])
    if "config" in from_file:
        raise UserError(f"{flags['config']} names another config file. Put all settings in one.")
    alg = flags.get("alg", from_file.get("alg"))
    learner = settings_class(alg).class_for({**from_file, **flags})
    keeps_method = all(flags[name] == from_file.get(name) for name in _CHOOSE_THE_METHOD if name in flags)
    if isinstance(saved_settings, SettingsOfRun) and keeps_method:
        # A run that is older than a setting was trained with its default, whatever the preset says today.
        newer = {name: it for name, it in learner.default_values().items() if name not in saved_settings.known}
        from_file = {**newer, **from_file}
    return learner.layered(from_file, flags)


def settings_class(alg: Any) -> type[TrainingSettings]:
    if alg is None:
        raise UserError(
            f"Give a learner with --alg ({', '.join(registry.LEARNERS)}), as in "
            "`python run.py --alg=gail --env=Hopper-v2`. --help lists the commands and flags."
        )
    module = registry.get_alg_module(str(alg))
    if not hasattr(module, "Settings"):
        raise UserError(
            f"The learner {alg} declares no Settings, which the command line needs. Subclass TrainingSettings, or call "
            "it through baselines_imit.run.train."
        )
    return module.Settings


def presets_of(alg: str) -> dict[str, Preset]:
    """A registered learner need not have any."""
    try:
        return registry.get_alg_module(alg, "presets").PRESETS
    except ModuleNotFoundError as error:
        if not str(error.name).endswith(".presets"):
            raise
        return {"defaults": original}


def make_plan(given: Mapping[str, Any], typed: Collection[str] | None = None) -> Plan:
    """`given` holds the flags and the config file's settings, as text or as values. `typed` names the flags."""
    for module in RunOptions(modules=given.get("modules")).module_names:
        import_user_module(module)
    import_named_modules(given)
    learner = settings_class(given.get("alg"))
    # A spelling such as lr depends on the generator, which the preset may name; these do not.
    given = DemonstrationSettings.canonical(RunOptions.canonical(given))
    if not learner.needs_env and given.get("expert_trajs_path") and not _names_a_model(given):
        given.setdefault("env", NO_ENV)
    from_model = _from_model(given)
    if "env" not in given and "env" not in from_model and not learner.imitates:
        raise UserError("Give an env with --env, as in --env=Hopper-v2.")

    options = RunOptions(**_split({**from_model, **given})[0])
    if options.env == NO_ENV and learner.needs_env:
        raise UserError(f"{options.alg} needs an env. Give one with --env, or use --alg=bc.")
    env_type, env_id = (NO_ENV, NO_ENV) if options.env == NO_ENV else registry.get_env_type(options)
    settled: dict[str, Any] = {
        "env": env_id,
        "env_type": env_type,
        "num_env": count_envs(options, env_type),
        "preset": options.preset or next(iter(presets_of(options.alg))),
    }
    preset = _preset_values(dataclasses.replace(options, **settled), learner, given)
    if "num_env" in preset and "num_env" not in given:  # its batches depend on that number
        settled["num_env"] = preset["num_env"]
        preset = _preset_values(dataclasses.replace(options, **settled), learner, given)
    learner = learner.class_for({**preset, **given})

    given = learner.canonical(given)
    flags = given if typed is None else learner.canonical(RunOptions.canonical(dict.fromkeys(typed)))
    layers = {
        "preset": learner.canonical({"seed": 0, **preset}),
        "model": from_model,
        "config": {name: value for name, value in given.items() if name not in flags},
        "flag": {name: value for name, value in given.items() if name in flags},
    }
    usual = learner.layered(layers["preset"], from_model)
    option_values, learner_values = _split(learner.layered(usual, given, settled))
    plan = Plan(RunOptions(**option_values), _settings_from(learner, learner_values))
    plan.sources = _sources(plan, {"env": settled, **layers})
    plan.changed = plan.settings.chosen = _changed(plan, usual)

    # BGAIL evaluates for as many episodes as it would have had iterations.
    settings = plan.settings
    if settings.only_evaluates and "num_eval" not in given and ("max_iters" in given or "max_episodes" in given):
        settings.num_eval = settings.max_iters or settings.max_episodes
    _check(plan)
    return plan


def _preset_values(options: RunOptions, learner: type[TrainingSettings], given: Mapping[str, Any]) -> dict[str, Any]:
    """The preset's settings, over those that every preset has for this type of env."""
    presets = presets_of(options.alg)
    if options.preset not in presets:
        hint = did_you_mean(str(options.preset), presets)
        raise UserError(f"Unknown preset '{options.preset}'.{hint} There are: {', '.join(presets)}.")
    like, for_env = _settings_for_env(options, str(options.env_type), scales=not learner.imitates)
    for_env = {name: it for name, it in for_env.items() if learner.has_setting(name) or name in RunOptions.declared()}
    if "normalize_env_obs" in given or "normalize_env_ret" in given:
        for_env = {name: value for name, value in for_env.items() if not name.startswith("normalize_env")}
    situation = Situation(
        alg=options.alg,
        env_type=like,
        task=task_name(options.env),
        ranks=mpi.world().size,
        num_env=options.num_env or 1,
        generator=given.get("generator"),
    )
    return {**for_env, **presets[options.preset](situation)}


def _settings_from(learner: type[TrainingSettings], values: Mapping[str, Any]) -> TrainingSettings:
    declared = learner.declared()
    for it in dataclasses.fields(learner):
        if it.name in values and it.name not in declared:
            raise UserError(f"{it.name} is for calls of learn(), not for the command line. Leave it out.")
    # What is not declared is a keyword of the network.
    kwargs = {name: value if name in declared else expressions.parse_within(value) for name, value in values.items()}
    return learner.from_kwargs(kwargs, also_known=RunOptions.spellings())


def _sources(plan: Plan, layers: Mapping[str, Mapping[str, Any]]) -> dict[str, str]:
    """The last layer that names each setting. A network's keyword names the network, and a limit all limits."""
    sources = dict.fromkeys(plan.as_dict(), "default")
    for source, values in layers.items():
        names = [name if name in sources else "network" for name in values]
        names += LIMITS if set(names) & set(LIMITS) else []
        sources.update({name: source for name in names if name in sources})
    return sources


def _changed(plan: Plan, usual: Mapping[str, Any]) -> list[str]:
    """`usual` is what the preset and the model say."""
    fields = {**plan.settings.declared(), **plan.options.declared()}
    usual = {**plan.settings.default_values(), **plan.options.default_values(), **usual}
    changed = []
    for name, value in plan.as_dict().items():
        is_users = plan.sources[name] in ("config", "flag") and (value or name not in LIMITS)
        if is_users and to_json(convert(fields[name], usual[name])) != value:
            changed.append(name)
    return changed


def _check(plan: Plan) -> None:
    options, settings = plan.options, plan.settings
    if settings.checkpoint_dir is not None:
        raise UserError("checkpoint_dir is for calls of learn(). A command saves in its run folder: give --log_path.")
    if options.eval_only and settings.load_path is None and settings.init_path is None:
        raise UserError("eval_only needs a model. Give --load_path, or the run's folder with --log_path.")
    if options.reward_type is not None and settings.imitates:
        raise UserError(
            f"{options.alg} learns from demonstrations. Train on a saved reward with another, such as ppo2 or sac."
        )
    shows = settings.eval_interval or settings.render or options.play or options.save_video_interval
    if options.env == NO_ENV and shows:
        raise UserError("Evaluating and showing a policy need an env. Give one with --env.")
    if plan.trains:
        settings.check_budget(options.num_env)


def _names_a_model(flags: Mapping[str, Any]) -> bool:
    return any(flags.get(name) for name in ("load_path", "init_path", "model_load_path"))


def _settings_for_env(options: RunOptions, env_type: str, scales: bool) -> tuple[str, dict[str, Any]]:
    """The env type whose defaults apply, and settings to go with them. An unknown type is judged by its spaces."""
    scaling = dict.fromkeys(["normalize_env_obs", "normalize_env_ret"] if scales else [], env_type == "mujoco")
    if env_type == NO_ENV:
        return "mujoco", {"rescale_actions": True}
    if env_type in LIBRARY_TYPES or registry.get_learn_function_defaults(options.alg, env_type):
        return env_type, scaling
    with contextlib.closing(build_scoring_env(options)) as env:
        images, is_box = spaces.is_image(env.observation_space), spaces.is_box(env.observation_space)
        fitted = {"rescale_actions": spaces.is_box(env.action_space)}
    if scales:
        fitted.update(normalize_env_obs=is_box and not images, normalize_env_ret=True)
    return "atari" if images else "mujoco", fitted


def _split(values: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Into the run's options and the learner's settings."""
    names = RunOptions.spellings()
    return {k: v for k, v in values.items() if k in names}, {k: v for k, v in values.items() if k not in names}


def _from_model(given: dict[str, Any]) -> dict[str, Any]:
    """The network and env of the model that is to be loaded, if any. The model takes its path's place in `given`."""
    paths = TrainingSettings(init_path=given.get("init_path"), load_path=given.get("load_path"))
    if paths.init_path is None and paths.load_path is None:
        if given.get("stats"):
            raise UserError("stats belongs to a model. Give one with --load_path or --init_path.")
        return {}
    activation = given.get("activation")
    source: Any = paths.init_path or paths.load_path
    model = mpi.world().from_root(lambda: read_model(source, given.get("stats"), activation))
    given["load_path" if paths.init_path is None else "init_path"] = model
    learner = settings_class(given.get("alg"))
    if not learner.has_setting("network"):
        return {} if "env" in given else options_of_model(model, given)
    if TrainingSettings(transfer_weights=given.get("transfer_weights", False)).transfer_weights:
        return {}
    options = {} if given.get("env") == NO_ENV else options_of_model(model, given)
    if not model.knows_spaces:
        with contextlib.closing(build_scoring_env(RunOptions(**_split({**options, **given})[0]))) as env:
            model = model.fitted_to(env)
    return {**{name: value for name, value in model.architecture().items() if name in learner.spellings()}, **options}
