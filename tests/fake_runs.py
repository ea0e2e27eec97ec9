"""Run folders that need no training, for the tests of tables and plots."""

import hashlib
import json
import shutil
from pathlib import Path

from helpers import ROOT

from baselines_imit import run


def fake_run(folder, model="CartPole-v0", finished=True, returns=(10, 20), used=None, command="", **settings):
    """Its model is the shipped expert. `used` is what config.json says of its demonstrations."""
    Path(folder).mkdir(parents=True)
    config = {"settings": {"alg": "gail", "env": model, "seed": 0, **settings}, "ranks": 1, "command": command}
    Path(folder, "config.json").write_text(json.dumps({**config, "demonstrations": used or {"return_mean": 200.0}}))
    rows = [f"{100 * i},{it}\n" for i, it in enumerate(returns, 1)]
    Path(folder, "progress.csv").write_text("TimestepsSoFar,EpRewMean\n" + "".join(rows) if rows else "")
    shutil.copy(ROOT / "data" / model / "expert", Path(folder, "model-final" if finished else "model-3"))
    if finished:
        Path(folder, "learning_curve.png").touch()


def sha256(path):
    return hashlib.sha256(Path(path).read_bytes()).hexdigest()


def printed(capsys, *args):
    capsys.readouterr()
    run.main(list(map(str, args)))
    return capsys.readouterr().out
