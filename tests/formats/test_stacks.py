"""Each stack reads what both have written (stacks/write.py), and the image installs what the tests ran on."""

import pickle
import re

import numpy as np
import pytest
from helpers import ROOT, TESTS

from baselines_imit import load_policy
from baselines_imit.common.tf_util import load_variables
from baselines_imit.runtime.tf import tf


@pytest.mark.parametrize("stack", ["current", "legacy"])
def test_files_of_either_stack_give_the_same_actions(session, stack):
    folder = TESTS / "stacks" / stack
    with np.load(folder / "expected.npz") as file:
        expected = dict(file)
    for stats in (None, folder / "rms-1"):
        actions, _ = load_policy(folder / "model-1", stats).predict(expected["obs"])
        np.testing.assert_allclose(actions, expected["actions"], rtol=1e-5, atol=1e-7)
    np.testing.assert_array_equal(pickle.loads((folder / "rms-1").read_bytes())[0].var, expected["var"])

    logstd = tf.get_variable("pi/pi/logstd", [1, 3])
    load_variables(folder / "variables")
    np.testing.assert_array_equal(session.run(logstd), expected["logstd"])
    np.testing.assert_array_equal(pickle.loads((folder / "variables").read_bytes())[logstd.name], expected["logstd"])


def test_every_legacy_requirement_has_an_exact_version_and_a_hash():
    lines = (ROOT / "requirements" / "legacy.txt").read_text().replace("\\\n", "").splitlines()
    lines = [line for line in lines if not line.startswith("#")]
    assert len(lines) > 50
    assert [line for line in lines if not re.fullmatch(r"[\w.-]+==\S+(\s+--hash=sha256:[0-9a-f]{64})+", line)] == []


def test_the_image_installs_only_through_make():
    dockerfile = (ROOT / "Dockerfile").read_text()
    assert re.search(r"^FROM .*python:3\.7-\S+@sha256:[0-9a-f]{64}$", dockerfile, re.MULTILINE)
    assert "make install-legacy" in dockerfile.partition("\nUSER researcher\n")[2]
    assert "pip install" not in dockerfile
