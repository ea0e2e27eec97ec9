"""Picks the command, and turns errors into one message and an exit status on all ranks."""

from __future__ import annotations

import errno
import functools
import importlib
import traceback
from typing import Any, Sequence

from baselines_imit.commands import train
from baselines_imit.commands.parsing import say, wants_help
from baselines_imit.engine.signals import Interrupted
from baselines_imit.runtime import mpi
from baselines_imit.runtime.errors import TrainingError, UserError, did_you_mean
from baselines_imit.runtime.imports import LazyModule

COMMANDS: dict[str, Any] = {  # each is imported when it is used
    name: LazyModule(functools.partial(importlib.import_module, f"baselines_imit.commands.{name}"))
    for name in ("evaluate", "record", "reward", "inspect", "convert", "expert", "plot", "table", "sweep", "reproduce")
}

_CANNOT_WRITE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS)

USAGE = """Usage:
  [mpirun -np N] python run.py --alg=NAME --env=ID [--name=value ...]   train
  python run.py evaluate MODEL                                          evaluate a policy
  python run.py record MODEL --out FILE                                 make demonstrations from a policy
  python run.py reward RUN [--out FILE]                                 compare a learned reward with the env's
  python run.py expert --env ID                                         train an expert, saving policies and rollouts
  python run.py sweep CONFIG                                            run a grid, a random search, or seeds
  python run.py reproduce RECIPE                                        run a paper's experiment; --list names them
  python run.py table DIR...                                            evaluate runs, over their seeds
  python run.py plot DIR... [--out FILE]                                draw learning curves
  python run.py inspect PATH                                            say what a file or a run folder is
  python run.py convert IN OUT --to FORMAT                              rewrite demonstrations or a model
  python run.py exec SCRIPT [ARGS]                                      run a script written for baselines, unchanged
"""


def dispatch(argv: Sequence[str]) -> Any:
    """`argv` comes without the program's name. Returns the model if one was trained."""
    if argv and argv[0] == "exec":  # the words, the errors and the exit status are the script's
        return importlib.import_module("baselines_imit.commands.exec").main(argv[1:])
    try:
        return _run(argv)
    except UserError as error:
        mpi.fail(f"error: {error}", 2)
    except (TrainingError, BrokenPipeError) as error:
        mpi.fail(f"error: {error}", 1)
    except Interrupted as stop:
        mpi.fail(f"{stop} To continue, give the same command with --resume.", 128 + stop.number)
    except KeyboardInterrupt:
        mpi.fail("Interrupted.", 130)
    except (Exception, SystemExit) as error:
        if isinstance(error, OSError) and error.errno in _CANNOT_WRITE:
            mpi.fail(
                f"error: Cannot write {error.filename or 'a file'}: {error.strerror}. What was saved before is whole. "
                "Make room or mend the disk, and continue with --resume; --keep_last=1 saves less.",
                1,
            )
        if not mpi.launched():
            raise
        mpi.fail(traceback.format_exc(), 1)


def _run(argv: Sequence[str]) -> Any:
    mpi.world()
    if not argv or argv[0].startswith("-"):
        return say(f"{USAGE}\n{train.help_text(argv)}") if wants_help(argv) else train.main(argv)
    if argv[0] not in COMMANDS:
        raise UserError(f"Unknown command '{argv[0]}'.{did_you_mean(argv[0], [*COMMANDS, 'exec'])}\n{USAGE.rstrip()}")
    command = COMMANDS[argv[0]]
    if wants_help(argv):
        return say(f"{command._load().__doc__}\nUsage: {command.USAGE}\n\n{command.Options.help({})}")
    return command.main(argv[1:])
