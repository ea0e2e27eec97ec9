"""Models, demonstrations and statistics on disk: every released version, and what damage does."""

import gzip
import json
import os
import pickle
import shutil
import zipfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import CARTPOLE_DEMONSTRATIONS, TESTS

from baselines_imit import Trajectory, envs, load_demonstrations, load_policy, load_reward
from baselines_imit.bco import bco
from baselines_imit.commands.train import plan_from
from baselines_imit.common.cmd_util import make_vec_env
from baselines_imit.common.vec_env import VecNormalize
from baselines_imit.demos import flatten_trajectories, rollout, save_demonstrations
from baselines_imit.demos.files import find_demonstrations
from baselines_imit.runs import training_run
from baselines_imit.runtime.errors import UserError
from baselines_imit.storage import archive, limits
from baselines_imit.storage.files import atomic_write

VERSION_1 = TESTS / "formats" / "version-1"


def test_rewards_rollouts_and_the_files_of_bco_of_version_1_open():
    folder = VERSION_1 / "imitation"
    steps, expected = (
        flatten_trajectories(load_demonstrations(folder / "rollouts.pkl")),
        np.load(folder / "expected.npz"),
    )
    assert len(steps) == len(pickle.loads((folder / "rollouts.pkl").read_bytes())[0].acts) == 10
    for name, reward_type in [("gail", "DiscrimNet"), ("airl", "RewardNet_shaped")]:
        rewards = load_reward(reward_type, folder / f"reward-{name}")(
            steps.obs, steps.acts, steps.next_obs, steps.dones
        )
        np.testing.assert_allclose(rewards, expected[name], atol=1e-5)
    files = dict(
        bco_inv_load=folder / "inverse-model", bco_expl_load=folder / "exploration", bco_inv_network="mlp(num_hidden=4)"
    )
    model = bco.learn(env=envs.make("Pendulum-v0"), max_iters=0, **files)
    np.testing.assert_allclose(model.inverse_model.predict(steps.obs, steps.next_obs), expected["actions"], atol=1e-5)
    assert len(model.settings.saved_exploration(model.get_env())) == 20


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
    learner.generator.collector.venv = make_vec_env("Hopper-v2")  # the command has closed its own
    learner.generator.collector.restart()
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
    assert (read.obs.tolist(), read.acts.tolist()) == ([[1, 2], [0, 0], [3, 4]], [1, 0, 3])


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
        ([episode(ob=np.array([MakesAMarker()]))], "never runs code"),
        ([episode(), episode(ob=np.full((3, 2), np.nan))], "Episode 1 .* finite"),
        ([episode(ac=np.ones((7, 1)))], "3 observations for 7 actions"),
        ([episode(rew=np.ones(2))], "rewards of shape"),
        ([], "no episodes"),
        ({"observations": 1}, "observations are not an array"),
        ([1, 2], "type int where episodes should be"),
        ([episode(), episode(ob=np.ones((3, 5)))], r"Episode 1 .* shape \(5,\)"),
    ],
)
def test_a_bad_pickle_is_explained(contents, cause):
    Path("trajs").write_bytes(pickle.dumps(contents))
    with pytest.raises(UserError, match=cause):
        load_demonstrations("trajs")
    assert not Path("marker").exists()


@pytest.mark.parametrize("load", [load_policy, load_demonstrations])
@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"\n<!DOCTYPE html>", "web page"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00", "git lfs pull"),
        (b"PK\x03\x04", "cut short"),
        (b'# {"t_start": 1}\nr,l,t\n1,2,3\n', "holds a log"),
    ],
)
def test_the_wrong_kind_of_file_is_named(load, data, cause):
    Path("the-file").write_bytes(data)
    with pytest.raises(UserError, match=f"the-file.*{cause}"):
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


def test_a_newer_version_is_refused():
    archive.write(Path("newer"), "model", 99, {})
    with pytest.raises(UserError, match="Upgrade"):
        load_policy("newer")


def test_files_past_the_limits_are_refused_without_being_unpacked(monkeypatch):
    monkeypatch.setattr(limits, "SMALL_BYTES", 10_000)
    monkeypatch.setattr(limits, "MAX_EXPANSION", 20)
    zeros, deep, doubled = np.zeros((100_000, 2)), [], [1]
    for _ in range(70):
        deep = [deep]
    for _ in range(50):
        doubled = [doubled, doubled]
    np.savez_compressed("zip.npz", obs=zeros, acts=zeros)
    Path("gzip").write_bytes(gzip.compress(pickle.dumps([zeros, zeros])))
    Path("deep").write_bytes(pickle.dumps(deep))
    Path("doubled").write_bytes(pickle.dumps(doubled))
    with h5py.File("hollow", "w") as file:
        for name in ("obs", "acts"):
            file.create_dataset(name, (10**11, 2), "f8", chunks=(10, 2))
    with open("header", "wb") as file:
        np.lib.format.write_array_header_1_0(file, dict(descr="<f8", fortran_order=False, shape=(10**12,)))
    for name in ("zip.npz", "gzip", "deep", "doubled", "hollow", "header"):
        with pytest.raises(UserError, match=f"{name}.*past the limit"):
            load_demonstrations(name)


def test_no_container_runs_code_or_reads_another_file():
    np.savez("objects.npz", obs=np.array([MakesAMarker()] * 2), acts=np.ones(2))
    with zipfile.ZipFile("torch.pt", "w") as file:
        file.writestr("archive/data.pkl", pickle.dumps(MakesAMarker()))
    Path("text").write_bytes(b"(cos\nmkdir\n(S'marker'\ntR(S'marker'\nios\nmkdir\nl.")
    with h5py.File("other", "w") as other, h5py.File("linked", "w") as file:
        other["obs"], file["acts"], file["obs"] = np.ones((2, 2)), np.ones(2), h5py.ExternalLink("other", "obs")
    for name in ("objects.npz", "torch.pt", "text", "linked"):
        with pytest.raises(UserError, match=name):
            load_demonstrations(name)
    assert not Path("marker").exists()


def test_a_failed_write_leaves_the_old_file():
    Path("model").write_text("old")
    with pytest.raises(OSError, match="disk full"), atomic_write(Path("model")) as file:  # noqa: PT012
        file.write(b"new")
        raise OSError("disk full")
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("model", "old")]
