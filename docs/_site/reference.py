"""Writes the reference from the code: every setting, preset, network and command, and the public API.

Each function returns Markdown. Nothing here needs MkDocs or TensorFlow.
"""

import html
import importlib
import inspect
import re
import types
from pathlib import Path

from baselines_imit import registry
from baselines_imit.algorithms.stable_baselines import SbSettings
from baselines_imit.commands import exec as exec_command
from baselines_imit.commands.dispatch import COMMANDS
from baselines_imit.common import models
from baselines_imit.engine.presets import Situation
from baselines_imit.runs.plan import RunOptions, presets_of, settings_class
from baselines_imit.runtime import tasks
from baselines_imit.runtime.conversion import accepted_values, is_restricted
from baselines_imit.runtime.errors import UserError

DOCS = Path(__file__).resolve().parents[1]

# A preset's table has a column for one task of each type of env.
USUAL_TASKS = {"mujoco": "Hopper", "classic_control": "CartPole", "atari": "Pong"}


def sections():
    """{section: {path on the site: page}}."""
    learners = {f"reference/learners/{alg}.md": learner_page(alg) for alg in registry.LEARNERS}
    learners["reference/learners/sb.md"] = stable_baselines_page()
    learners["reference/networks.md"] = networks_page()
    commands = {f"reference/commands/{name}.md": command_page(name) for name in COMMANDS}
    return {
        "Commands": {
            "reference/commands/train.md": training_page(),
            **commands,
            "reference/commands/exec.md": exec_page(),
        },
        "Learners": learners,
        "API": api_pages(),
    }


# Settings.


def training_page():
    introduction = (
        "`run.py --alg=NAME --env=ID [flags]` trains a learner. These flags apply to every learner, and each learner "
        "has a page of its own settings. A [preset](../../learners.md#presets) may replace these defaults."
    )
    return _page("Training", introduction, *_groups(RunOptions))


def command_page(name):
    command = importlib.import_module(f"baselines_imit.commands.{name}")
    flags = _settings_table(command.Options, command.Options.declared())
    return _page(f"`{name}`", _text(command.__doc__), f"```text\n{command.USAGE}\n```", flags)


def exec_page():
    return _page("`exec`", exec_command.__doc__, f"```text\n{exec_command.USAGE}\n\n{exec_command.HELP}\n```")


def learner_page(alg):
    settings, presets = settings_class(alg), presets_of(alg)
    introduction = (
        f"These are the settings of `--alg={alg}`, besides the [flags of every run](../commands/train.md). A call of "
        f"`learn` has the defaults below. The command line lays a [preset](#presets) over them: "
        f"`{next(iter(presets))}`, unless `--preset` names another."
    )
    if "generator" in settings.declared():
        introduction += " The generator's settings are those of the default one. Another brings those on its own page."
    about_presets = (
        "The values are for one rank with one env, and an empty cell leaves the default. Batch sizes may depend on the "
        "numbers of ranks and envs: `--help --all` shows the values of your own command."
    )
    tables = [part for name, preset in presets.items() for part in (f"### `{name}`", *_preset(alg, preset))]
    return _page(f"`{alg}`", introduction, *_groups(settings), "## Presets", about_presets, *tables)


def stable_baselines_page():
    names = ", ".join(f"`{alg}`" for alg in registry.STABLE_BASELINES)
    introduction = (
        f"These are the settings of {names}, which [run stable-baselines](../../learners.md#stable-baselines). "
        "Each also takes the keywords of its class, which `--alg=NAME --help` lists."
    )
    return _page("`sb.*`", introduction, *_groups(SbSettings))


def networks_page():
    rows = []
    for name, builder in models.mapping.items():
        parameters = inspect.signature(builder).parameters.values()
        rows.append([_code(name), ", ".join(_code(f"{it.name}={it.default!r}") for it in parameters)])
    introduction = (
        "A setting that names a network takes one of these names, or a call such as `'mlp(num_hidden=32)'`. The "
        "keywords of the policy's network are flags too."
    )
    return _page("Networks", introduction, _table(["Network", "Keywords and defaults"], rows))


def _groups(settings):
    has_setting = getattr(settings, "has_setting", lambda name: True)
    for heading, names in settings.help_groups().items():
        names = [name for name in names if has_setting(name)]
        if names:
            yield f"## {heading or 'Reading demonstration files'}"
            yield _settings_table(settings, names)


def _settings_table(settings, names):
    fields, defaults, rows = settings.declared(), settings.default_values(), []
    for name in names:
        field = fields[name]
        meaning = field.metadata["help"]
        if is_restricted(field):
            meaning += f" Takes {accepted_values(field)}."
        aliases = "".join(f" Also `--{alias}`." for alias in field.metadata["aliases"])
        rows.append([_code(f"--{name}"), _code(defaults[name]), _text(meaning) + aliases])
    return _table(["Setting", "Default", "Meaning"], rows)


# Presets.


def _preset(alg, preset):
    """Its description, its values on the usual tasks, and what differs on each other built-in task."""
    usual = {env_type: _preset_values(alg, preset, env_type, task) for env_type, task in USUAL_TASKS.items()}
    names = dict.fromkeys(name for values in usual.values() for name in values)
    rows = [[_code(name), *(values.get(name, "") for values in usual.values())] for name in names]
    yield _text(inspect.getdoc(preset) or "")
    yield _table(["Setting", *(f"{task} ({env_type})" for env_type, task in USUAL_TASKS.items())], rows)

    exceptions = []
    built_in = {tasks.task_name(spec.id): tasks.family(spec) for spec in tasks.BUILT_IN.values()}
    for task, env_type in built_in.items():
        values, expected = _preset_values(alg, preset, env_type, task), usual.get(env_type, usual["mujoco"])
        changed = [name for name in {**expected, **values} if values.get(name) != expected.get(name)]
        if values and changed:
            exceptions.append([task, ", ".join(f"`{name}`: {values.get(name, 'the default')}" for name in changed)])
    if exceptions:
        yield _table(["Task", "Differs from its type's column in"], exceptions)


def _preset_values(alg, preset, env_type, task):
    """As table cells. There are none if the preset refuses the task."""
    try:
        values = preset(Situation(alg=alg, env_type=env_type, task=task, ranks=1, num_env=1))
    except UserError:
        return {}
    canonical = settings_class(alg).class_for(values).canonical(values)
    return {name: _code(value) for name, value in canonical.items()}


# The API.


def public_modules():
    """{module: what it holds}, from the table in reference.md, which declares what is public."""
    return dict(
        re.findall(r"^\| `(baselines_imit[\w.]*)` \| (.*) \|$", (DOCS / "reference.md").read_text("utf-8"), re.M)
    )


def api_pages():
    pages, described = {}, set()
    for module_name, summary in public_modules().items():
        parts = []
        for name, member in _public_members(importlib.import_module(module_name)).items():
            path = f"{member.__module__}.{member.__qualname__}"
            if path in described:
                parts += [f"## `{name}`", f"See [`{member.__qualname__}`][{path}]."]
            else:
                options = f"heading: {name}, toc_label: {name}, members: {_public_methods(member)}"
                parts.append(f"::: {path}\n    options: {{{options}}}")
            described.add(path)
        pages[f"reference/api/{module_name}.md"] = _page(f"`{module_name}`", summary, *parts)
    return pages


def _public_members(module):
    """The classes and functions in `__all__`; without one, those that the module defines with no underscore."""
    own = [name for name, it in vars(module).items() if getattr(it, "__module__", None) == module.__name__]
    members = {name: getattr(module, name) for name in getattr(module, "__all__", own) if not name.startswith("_")}
    return {name: it for name, it in members.items() if _has_a_definition(it)}


def _public_methods(member):
    """With its properties. A function has none."""
    kinds = (types.FunctionType, classmethod, staticmethod, property)
    return [name for name, it in vars(member).items() if isinstance(it, kinds) and not name.startswith("_")]


def _has_a_definition(member):
    is_code = inspect.isclass(member) or inspect.isfunction(member)
    return is_code and member.__module__.startswith("baselines_imit") and "<" not in member.__qualname__


# Markdown.


def _page(title, *parts):
    return "\n\n".join([f"# {title}", *filter(None, parts)]) + "\n"


def _table(header, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])


def _code(value):
    return "`''`" if value == "" else f"`{value}`"


def _text(text):
    """A help text, such as 'trajs_<task>.pkl', as Markdown that shows the same. Backticks keep their meaning."""
    parts = " ".join(text.split()).split("`")
    parts[::2] = [re.sub(r"([\\*_|\[\]])", r"\\\1", html.escape(part, quote=False)) for part in parts[::2]]
    return "`".join(parts)
