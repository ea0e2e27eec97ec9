"""The experts and demonstrations in data/, against the table in its README."""

import re

import numpy as np
import pytest
from helpers import ROOT

from baselines_imit import envs
from baselines_imit.demos.files import find_demonstrations, read_demonstrations

DATA = ROOT / "data"
TABLE = re.findall(r"^\| (\S+-v\d) \| (\S+) ± (\S+) \| (\S+) ± ", (DATA / "README.md").read_text("utf-8"), re.MULTILINE)


def test_the_table_lists_all_data_which_stays_small():
    assert {row[0] for row in TABLE} == {path.name for path in DATA.glob("*-v?")}
    assert len(TABLE) == 13
    assert sum(path.stat().st_size for path in DATA.rglob("*")) <= 20e6


@pytest.mark.parametrize(("env_id", "mean", "spread", "recorded_mean"), TABLE)
@pytest.mark.slow
def test_the_expert_and_its_demonstrations_score_as_listed(evaluate, env_id, mean, spread, recorded_mean):
    """Episodes are chaotic, so another machine repeats the scores only roughly."""
    score = np.median(evaluate(DATA / env_id / "expert", "--episodes=3")["returns"])
    assert score > float(mean) - 2 * float(spread) - 0.02 * abs(float(mean))
    demonstrations = read_demonstrations(find_demonstrations(None, env_id))
    demonstrations.check_fits(envs.make(env_id))
    assert (len(demonstrations), demonstrations.env_id) == (25, env_id)
    assert demonstrations.return_mean == pytest.approx(float(recorded_mean), abs=0.051)
