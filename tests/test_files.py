"""Models, demonstrations and statistics on disk: every released version, and what damage does."""

import json
import os
import pickle
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pytest
from helpers import CARTPOLE_DEMONSTRATIONS, TESTS

from baselines_imit import Trajectory, envs, load_demonstrations, load_policy
from baselines_imit.commands.train import plan_from
from baselines_imit.common.cmd_util import make_vec_env
from baselines_imit.common.vec_env import VecNormalize
from baselines_imit.core import archive
from baselines_imit.core.errors import UserError
from baselines_imit.core.files import atomic_write
from baselines_imit.demos import rollout, save_demonstrations
from baselines_imit.demos.files import find_demonstrations
from baselines_imit.experiments import training_run

VERSION_1 = TESTS / "formats" / "version-1"


def test_a_run_folder_of_version_1_opens_whole():
    policy, recorded = load_policy(VERSION_1), load_demonstrations(VERSION_1 / "demonstrations.npz")
    assert len(recorded) == 2
    for episode in recorded:
        np.testing.assert_allclose(policy.predict(episode.obs[:-1])[0], episode.acts, atol=1e-6)
    returns = [episode.episode_return for episode in rollout.run_episodes(policy, envs.make("Hopper-v2"), 2)]
    assert returns == pytest.approx(json.loads((VERSION_1 / "evaluation.json").read_text())["returns"], rel=1e-4)

    ob_rms, ret_rms = pickle.loads((VERSION_1 / "rms-1").read_bytes())
    np.testing.assert_allclose(ob_rms.mean, policy.scalings[0].mean)
    assert ret_rms.count == pytest.approx(128, abs=0.01)

    normalized = VecNormalize.load(VERSION_1 / "vec_normalize", make_vec_env("Hopper-v2"))
    assert (normalized.clipob, normalized.ob_rms.count) == pytest.approx((5, 10), abs=0.01)

    plan = plan_from([f"--config={VERSION_1 / 'config.json'}", "--max_iters=0", "--expert_trajs_path=None"])
    learner = training_run.run(plan, [])
    learner.load_state(VERSION_1 / "state")
    assert (learner.num_timesteps, learner.discriminator.adam.t) == (128, 8)
    np.testing.assert_allclose(learner.predict(recorded[0].obs[:-1])[0], recorded[0].acts, atol=1e-6)
    learner.run_iteration()


@pytest.mark.parametrize("seed", range(10))
def test_demonstrations_survive_a_round_trip(seed):
    rng = np.random.default_rng(seed)
    discrete, rewarded = rng.random(2) < 0.5
    episodes = [
        Trajectory(
            obs=rng.normal(size=(length + rng.integers(2), 2, 3)),
            acts=rng.integers(4, size=length) if discrete else rng.normal(size=(length, 2)).astype(np.float32),
            rews=rng.normal(size=length) if rewarded else None,
            terminal=bool(rng.integers(2)),
        )
        for length in rng.integers(1, 9, size=rng.integers(1, 5))
    ]
    save_demonstrations("any name", episodes)
    np.testing.assert_equal([vars(it) for it in load_demonstrations("any name")], [vars(it) for it in episodes])


def test_a_pickle_of_bgail_is_read():
    episodes = load_demonstrations(CARTPOLE_DEMONSTRATIONS)
    original = pickle.loads(CARTPOLE_DEMONSTRATIONS.read_bytes())
    assert [episode.episode_return for episode in episodes] == [episode["ep_ret"] for episode in original]
    np.testing.assert_array_equal(episodes[2].obs, original[2]["ob"])
    np.testing.assert_array_equal(episodes[2].acts, original[2]["ac"][:, 0])


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_padding_is_cut_from_a_pickle_of_any_protocol(protocol):
    obs = np.asfortranarray(np.array([[1, 2], [0, 0], [3, 4], [0, 0], [0, 0]], ">f8"))
    episode = {"ob": obs, "ac": obs[:, :1].astype(np.float32), "rew": obs[:, 0], "ep_ret": np.float64(4)}
    Path("trajs").write_bytes(pickle.dumps([episode], protocol))
    (read,) = load_demonstrations("trajs")
    assert (read.obs.tolist(), read.acts.tolist()) == ([[1, 2], [0, 0], [3, 4]], [[1], [0], [3]])


def test_a_folder_is_searched_for_the_tasks_file():
    Path("expert_trajs").mkdir()
    assert find_demonstrations(None, "Hopper-v2").name == "demonstrations.npz"
    for name in ("trajs_hopper.pkl", "trajs_walker.pkl"):
        Path("expert_trajs", name).touch()
    assert find_demonstrations(None, "Hopper-v2") == Path("expert_trajs/trajs_hopper.pkl")
    assert find_demonstrations("expert_trajs", "Walker2d-v2").name == "trajs_walker.pkl"


class MakesAMarker:
    def __reduce__(self):
        return os.mkdir, ("marker",)


def episode(**changes):
    return {"ob": np.ones((3, 2)), "ac": np.ones((3, 1)), "rew": np.ones(3), **changes}


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ([episode(ob=MakesAMarker())], "never runs code"),
        ([episode(ob=np.array([MakesAMarker()]))], "not of numbers"),
        ([episode(), episode(ob=np.full((3, 2), np.nan))], "Episode 1 .* finite"),
        ([episode(ac=np.ones((7, 1)))], "3 observations for 7 actions"),
        ([episode(rew=np.ones(2))], "rewards of shape"),
        ([], "no episodes"),
        ({"observations": 1}, "list of dicts"),
        ([1, 2], "list of dicts"),
    ],
)
def test_a_bad_pickle_is_explained(contents, cause):
    Path("trajs").write_bytes(pickle.dumps(contents))
    with pytest.raises(UserError, match=cause):
        load_demonstrations("trajs")
    assert not Path("marker").exists()


@pytest.mark.parametrize("load", [load_policy, load_demonstrations])
@pytest.mark.parametrize("data", [b"", b"<!DOCTYPE html>", b"version 1\noid sha256:00", b"PK\x03\x04"])
def test_the_wrong_kind_of_file_is_named(load, data):
    Path("the-file").write_bytes(data)
    with pytest.raises(UserError, match="the-file"):
        load("the-file")


@pytest.mark.parametrize("name", ["model-final", "demonstrations.npz"])
def test_a_cut_or_changed_file_is_refused_or_reads_the_same(name):
    def read():
        if name == "model-final":
            return load_policy(name).predict(np.ones(11))[0]
        return [vars(episode) for episode in load_demonstrations(name)]

    shutil.copy(VERSION_1 / name, name)
    whole, expected, rng, refusals = Path(name).read_bytes(), read(), np.random.default_rng(0), 0
    for position in rng.integers(len(whole), size=150):
        flipped = whole[:position] + bytes([whole[position] ^ rng.integers(1, 256)]) + whole[position + 1 :]
        for damaged in (whole[:position], flipped):
            Path(name).write_bytes(damaged)
            try:
                np.testing.assert_equal(read(), expected)
            except UserError:
                refusals += 1
    assert refusals > 200


def test_a_newer_version_and_an_oversized_file_are_refused(monkeypatch):
    archive.write(Path("newer"), "model", 2, {})
    with pytest.raises(UserError, match="Upgrade"):
        load_policy("newer")
    with zipfile.ZipFile("large", "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("contents.json", " " * 2000)
    monkeypatch.setattr(archive, "MAX_BYTES", 1000)
    with pytest.raises(UserError, match="limit"):
        load_policy("large")


def test_a_failed_write_leaves_the_old_file():
    Path("model").write_text("old")
    with pytest.raises(OSError, match="disk full"), atomic_write(Path("model")) as file:  # noqa: PT012
        file.write(b"new")
        raise OSError("disk full")
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("model", "old")]
