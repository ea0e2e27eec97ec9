import functools
import json
import random
import secrets

import pytest

from baselines_imit import logger, run
from baselines_imit.common.tf_util import make_session
from baselines_imit.runtime.tf import tf


@pytest.fixture(autouse=True)
def own_folder_and_logger(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("OPENAI_LOGDIR", "OPENAI_LOG_FORMAT", "OPENAI_LOG_FORMAT_MPI"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(logger.Logger, "CURRENT", logger.Logger(None, []))
    yield
    if logger.Logger.CURRENT is not None:
        logger.Logger.CURRENT.close()


@pytest.fixture(autouse=True)
def no_fresh_seeds(monkeypatch):
    """What a test leaves unseeded is the same in every run."""
    monkeypatch.setattr(secrets, "randbits", random.Random(0).getrandbits)


@pytest.fixture
def session():
    with make_session(num_cpu=1, graph=tf.Graph()) as session:
        yield session


@pytest.fixture
def refused(capsys):
    """Runs a command that must fail as a user's mistake, and returns its message."""

    def run_and_fail(*args):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stop:
            run.main(["run.py", *map(str, args)])
        message = capsys.readouterr().err
        assert stop.value.code == 2
        assert message.startswith("error: ")
        assert "Traceback" not in message
        return message

    return run_and_fail


def json_of(command, capsys, *args):
    """Runs the command with --json and returns its object."""
    capsys.readouterr()
    run.main([command, "--json", *map(str, args)])
    return json.loads(capsys.readouterr().out)


@pytest.fixture
def evaluate(capsys):
    return functools.partial(json_of, "evaluate", capsys)


@pytest.fixture
def inspect(capsys):
    return functools.partial(json_of, "inspect", capsys)
