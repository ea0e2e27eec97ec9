"""From what was typed to every setting of a run. Later layers win: preset, loaded model, --config file, flags."""

from __future__ import annotations

import contextlib
import dataclasses
import os
from dataclasses import dataclass
from typing import Any, Mapping

from baselines_imit import registry
from baselines_imit.adversarial.reward_file import REWARD_TYPES
from baselines_imit.common.cmd_util import RunFlags
from baselines_imit.engine.demonstration_settings import DemonstrationSettings
from baselines_imit.engine.presets import Preset, Situation, original
from baselines_imit.engine.settings import LearnerSettings
from baselines_imit.envs.stand_in import NO_ENV
from baselines_imit.formats.files import read_model
from baselines_imit.runs.config_file import read_config
from baselines_imit.runs.environment import EnvOptions, build_scoring_env, count_envs, options_of_model
from baselines_imit.runtime import expressions, mpi, spaces
from baselines_imit.runtime.errors import UserError, did_you_mean
from baselines_imit.runtime.settings import setting
from baselines_imit.runtime.tasks import LIBRARY_TYPES, task_name
from baselines_imit.storage import log_formats
from baselines_imit.storage.files import user_path


@dataclass
class RunOptions(EnvOptions, RunFlags):
    env: str = setting(
        "Hopper-v2",
        "The env's id, or module:Id. trpo_mpi has no default. bc with a file of demonstrations has 'none'.",
        aliases=["env_name", "env_id"],
    )
    alg: str = setting("gail", f"The learner, which must be given: {', '.join(registry.LEARNERS)}.")
    preset: str | None = setting(None, "The named settings that the others are laid over. None: the learner's first.")
    config: str | None = setting(
        None, "A YAML or JSON file of settings, such as a run's config.json. Flags win over it."
    )
    clip_actions: bool = setting(True, "Clip Box actions to their bounds before the env sees them, while training.")
    parallel: bool | None = setting(
        None, "Run each of several envs in a process of its own. None: yes, but not the 16 built-in tasks."
    )
    stats: str | None = setting(None, "A file of statistics for the model that is loaded, in place of its own.")
    reward_delay: int = setting(1, "Train on rewards that are paid only every this many steps.", at_least=1)
    reward_type: str | None = setting(
        None,
        "Train on a saved reward instead of the env's. None: DiscrimNet if reward_path is given.",
        choices=REWARD_TYPES,
    )
    reward_path: str | None = setting(None, "That reward's file, or the folder of the run that learned it.")
    eval_only: bool = setting(False, "Score the model of load_path, or else the run folder's last, and train nothing.")
    resume: bool | str = setting(
        False,
        "Go on with the run in the run folder. 'auto' also starts it if there is none, as a job script needs.",
        words=["auto"],
    )
    log_format: str | None = setting(
        None,
        f"A comma-separated list from {', '.join(log_formats.FORMATS)}. None: OPENAI_LOG_FORMAT, or else "
        "stdout,log,csv, with a progress bar for the tables on a terminal.",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        self.log_format = self.log_format or os.environ.get("OPENAI_LOG_FORMAT") or None
        log_formats.check_formats(self.log_formats or [])
        self.reward_type = self.reward_type or (None if self.reward_path is None else "DiscrimNet")
        if self.reward_type is not None and (self.reward_scale != 1 or self.reward_delay != 1):
            raise UserError("reward_scale and reward_delay change the env's reward, not a saved one. Leave them out.")
        if self.gamestate is not None:
            raise UserError("gamestate belongs to retro games, which are not supported. Leave it out.")

    @property
    def log_formats(self) -> list[str] | None:
        return (
            None if self.log_format is None else [name.strip() for name in self.log_format.split(",") if name.strip()]
        )


@dataclass
class Plan:
    options: RunOptions
    settings: Any  # the learner's

    @property
    def trains(self) -> bool:
        """False if the command only scores or plays a loaded model."""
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
    from_file = RunOptions.canonical(mpi.world().from_root(lambda: read_config(user_path(flags["config"]), same_run)))
    if isinstance(from_file.get("env_kwargs"), dict):
        from_file["env_kwargs"] = expressions.parse_within(from_file["env_kwargs"])
    if "config" in from_file:
        raise UserError(f"{flags['config']} names another config file. Put all settings in one.")
    alg = flags.get("alg", from_file.get("alg"))
    return settings_class(alg).class_for({**from_file, **flags}).layered(from_file, flags)


def settings_class(alg: Any) -> type[LearnerSettings]:
    if alg is None:
        raise UserError(
            f"Give a learner with --alg ({', '.join(registry.LEARNERS)}), as in "
            "`python run.py --alg=gail --env=Hopper-v2`. --help lists the commands and flags."
        )
    module = registry.get_alg_module(str(alg))
    if not hasattr(module, "Settings"):
        raise UserError(
            f"The learner {alg} declares no Settings, which the command line needs. Subclass LearnerSettings, or call "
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


def make_plan(given: Mapping[str, Any]) -> Plan:
    """`given` holds the flags and the config file's settings, as text or as values."""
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
    presets = presets_of(options.alg)
    preset = options.preset or next(iter(presets))
    if preset not in presets:
        raise UserError(f"Unknown preset '{preset}'.{did_you_mean(preset, presets)} There are: {', '.join(presets)}.")
    like, fitted = _settings_for_env(options, env_type, scales=not learner.imitates)
    fitted = {name: it for name, it in fitted.items() if name.startswith("normalize_env") or options.alg[:3] != "sb."}
    if "normalize_env_obs" in given or "normalize_env_ret" in given:
        fitted = {name: value for name, value in fitted.items() if not name.startswith("normalize_env")}
    num_env = count_envs(options, env_type)
    situation = Situation(options.alg, like, task_name(env_id), mpi.world().size, num_env, given.get("generator"))
    base = {**fitted, **presets[preset](situation)}
    learner = learner.class_for({**base, **given})
    given = learner.canonical(given)
    settled = {"env": env_id, "env_type": env_type, "preset": preset, "num_env": num_env}

    flags, kwargs = _split(learner.layered({"seed": 0}, base, from_model, given, settled))
    known = learner.spellings()
    for field in dataclasses.fields(learner):
        if field.name in kwargs and field.name not in known:
            raise UserError(f"{field.name} is for calls of learn(), not for the command line. Leave it out.")
    kwargs = {name: value if name in known else expressions.parse_within(value) for name, value in kwargs.items()}
    settings = learner.from_kwargs(kwargs, also_known=RunOptions.spellings())
    if settings.checkpoint_dir is not None:
        raise UserError("checkpoint_dir is for calls of learn(). A command saves in its run folder: give --log_path.")
    # BGAIL evaluates for as many episodes as it would have had iterations.
    if settings.only_evaluates and ("max_iters" in given or "max_episodes" in given):
        settings.num_eval = settings.num_eval if "num_eval" in given else settings.max_iters or settings.max_episodes
    if options.eval_only and settings.load_path is None and settings.init_path is None:
        raise UserError("eval_only needs a model. Give --load_path, or the run's folder with --log_path.")
    plan = Plan(RunOptions(**flags), settings)
    if plan.options.reward_type is not None and learner.imitates:
        raise UserError(
            f"{options.alg} learns from demonstrations. To train on a saved reward use trpo_mpi, ppo2 or copos."
        )
    if env_id == NO_ENV and (settings.eval_interval or settings.render or options.play or options.save_video_interval):
        raise UserError("Scoring and showing a policy need an env. Give one with --env.")
    return plan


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
    paths = LearnerSettings(init_path=given.get("init_path"), load_path=given.get("load_path"))
    if paths.init_path is None and paths.load_path is None:
        if given.get("stats"):
            raise UserError("stats belongs to a model. Give one with --load_path or --init_path.")
        return {}
    activation = given.get("activation")
    source: Any = paths.init_path or paths.load_path
    model = mpi.world().from_root(lambda: read_model(source, given.get("stats"), activation))
    given["load_path" if paths.init_path is None else "init_path"] = model
    learner = settings_class(given.get("alg"))
    if str(given["alg"]).startswith("sb."):
        return {} if "env" in given else options_of_model(model, given)
    if learner(transfer_weights=given.get("transfer_weights", False)).transfer_weights:
        return {}
    options = {} if given.get("env") == NO_ENV else options_of_model(model, given)
    if not model.knows_spaces:
        with contextlib.closing(build_scoring_env(RunOptions(**_split({**options, **given})[0]))) as env:
            model = model.fitted_to(env)
    return {**{name: value for name, value in model.architecture().items() if name in learner.spellings()}, **options}
