"""The state's file in one process. on_ranks.py has it on several."""

import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from helpers import TESTS

from baselines_imit.engine import saving
from baselines_imit.runtime.errors import UserError
from baselines_imit.storage import archive


def test_any_array_comes_back_and_an_archive_reader_agrees():
    grid = np.arange(24.0).reshape(2, 3, 4)
    own = {
        "views": [grid[:, 1], grid.T, grid[::-1], grid[:0], np.broadcast_to(np.float32(2), (2, 2))],
        "kinds": [np.array(3), np.array([True]), np.array(["ab"]), np.zeros(2, "i2,f4"), np.arange(3).astype(">i4")],
        "plain": {"none": None, "seed": 2**100, "text": "x"},
    }
    saving.write_state("state", {"shared": {"grid": grid}, "own": own})
    with archive.reading(Path("state"), "state", 1) as by_archive:
        for tree in (saving.read_state("state"), saving.read_state_here("state"), by_archive):
            np.testing.assert_equal(tree["ranks"], [own])
            np.testing.assert_equal(tree["shared"], {"grid": grid})
            assert [it.dtype for it in tree["ranks"][0]["kinds"]] == [it.dtype for it in own["kinds"]]


def test_a_state_of_version_1_reads_as_it_did():
    path = TESTS / "formats" / "version-1" / "state"
    with archive.reading(path, "state", 1) as expected:
        np.testing.assert_equal(saving.read_state(path), {name: expected[name] for name in ("shared", "ranks", "logs")})


def test_views_of_a_large_buffer_are_not_copied():
    buffer = np.arange(2**24, dtype=np.float32).reshape(-1, 16)  # 64 MiB
    own = {"filled": buffer[:-5], "columns": buffer[:, :8]}
    tracemalloc.start()
    try:
        saving.write_state("state", {"shared": {}, "own": own})
        while_writing = tracemalloc.get_traced_memory()[1]
        (loaded,) = saving.read_state("state")["ranks"]
        while_reading = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert while_writing < 16 * 2**20
    assert while_reading < (96 + 20) * 2**20
    assert all(np.array_equal(loaded[name], own[name]) for name in own)


def test_damage_anywhere_is_found_before_anything_is_loaded():
    saving.write_state("state", {"shared": {}, "own": {"replay": np.ones(1000)}})
    whole = Path("state").read_bytes()
    Path("state").write_bytes(whole[:4000] + bytes(8) + whole[4008:])
    with pytest.raises(UserError, match="damaged"):
        saving.read_state("state")
    with pytest.raises(UserError, match="a model"):
        saving.read_state(TESTS / "formats" / "version-1" / "model-final")
    archive.write(Path("state"), "state", saving.STATE_VERSION + 1, {})
    with pytest.raises(UserError, match="Upgrade"):
        saving.read_state("state")
