import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from baselines_imit.engine import state_file
from baselines_imit.engine.replay import PrioritizedReplay, Replay, SumTree
from baselines_imit.runtime.errors import UserError


def rows(start, stop):
    numbers = np.arange(start, stop)
    return {"number": numbers, "image": np.tile(numbers[:, None, None], (1, 2, 2)).astype(np.uint8)}


def test_the_ring_keeps_the_latest_rows_in_their_own_types():
    replay = Replay(5)
    assert replay.add(rows(0, 3)).tolist() == [0, 1, 2]
    assert set(replay.sample(10, 10, np.random.default_rng(0))["number"]) == {0, 1, 2}
    assert replay.add(rows(3, 7)).tolist() == [3, 4, 0, 1]
    assert replay.columns["number"].tolist() == [5, 6, 2, 3, 4]
    replay.add(rows(7, 19))  # more than it holds
    assert replay.columns["number"].tolist() == [15, 16, 17, 18, 14]

    drawn = replay.sample(3, 4, np.random.default_rng(0))
    assert (drawn["image"].shape, drawn["image"].dtype) == ((12, 2, 2), np.uint8)
    assert_array_equal(drawn["image"][:, 1, 1], drawn["number"])
    assert_array_equal(replay.columns["number"][drawn["rows"]], drawn["number"])


@pytest.mark.parametrize("added", [0, 3, 8])
@pytest.mark.parametrize("make", [lambda: Replay(5), lambda: PrioritizedReplay(5, alpha=0.5, beta=0.4)])
def test_it_goes_on_from_a_file_as_if_it_had_not_stopped(tmp_path, make, added):
    first, second = make(), make()
    if added:
        first.add(rows(0, added))
    if added and isinstance(first, PrioritizedReplay):
        first.update_priorities(np.array([1, 2]), np.array([9.0, 0.1]))
    state_file.write(tmp_path / "state", {}, first.state(), {})
    second.restore(state_file.read(tmp_path / "state")["ranks"][0])
    for replay in (first, second):
        replay.add(rows(20, 21))
    ours, theirs = (replay.sample(5, 7, np.random.default_rng(0)) for replay in (first, second))
    for name in ours:
        assert_array_equal(ours[name], theirs[name])


def test_a_restored_ring_shares_nothing_with_its_source_and_must_have_its_size():
    first, second = Replay(4), Replay(4)
    first.add(rows(0, 6))
    second.restore(first.state())
    second.add(rows(50, 54))
    assert first.columns["number"].tolist() == [4, 5, 2, 3]
    with pytest.raises(UserError, match="same buffer_size"):
        Replay(5).restore(first.state())


def test_saving_a_full_buffer_does_not_copy_it(tmp_path):
    replay = Replay(4000)
    replay.add({"obs": np.ones((4000, 10_000), np.uint8)})
    tracemalloc.start()
    state_file.write(tmp_path / "state", {}, replay.state(), {})
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < replay.columns["obs"].nbytes / 2


@pytest.mark.parametrize("capacity", [1, 2, 5, 8])
def test_the_sum_tree_agrees_with_a_running_sum(capacity):
    rng, tree = np.random.default_rng(0), SumTree(capacity)
    masses = rng.uniform(0.1, 1, capacity)
    tree.set(np.arange(capacity), 7.0)
    tree.set(np.arange(capacity), masses)
    sums = rng.uniform(0, masses.sum(), 100)
    assert (tree.total, tree.least) == pytest.approx((masses.sum(), masses.min()))
    assert_array_equal(tree.find(sums), np.searchsorted(masses.cumsum(), sums))


def test_rows_are_drawn_by_priority_and_weighted_against_it():
    replay = PrioritizedReplay(6, alpha=0.5, beta=1.0)
    replay.add(rows(0, 3))
    replay.update_priorities(np.array([0, 1, 2, 0]), np.array([2.0, 4.0, 16.0, 1.0]))
    replay.add(rows(3, 4))  # with the largest priority so far
    drawn = replay.sample(500, 22, np.random.default_rng(0))
    assert_allclose(np.bincount(drawn["number"]) / 11_000, np.array([1, 2, 4, 4]) / 11, atol=0.005)
    assert_allclose(drawn["weights"], np.array([1, 0.5, 0.25, 0.25])[drawn["number"]])
