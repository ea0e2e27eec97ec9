"""Other projects' demonstrations. All files here hold the same three episodes."""

import collections
import contextlib
import gzip
import pickle
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
from helpers import DEMONSTRATIONS, FOREIGN, needs
from numpy.testing import assert_allclose

from baselines_imit import Trajectory, envs, load_demonstrations, run
from baselines_imit.demos import save_demonstrations
from baselines_imit.runtime.errors import UserError

with np.load(FOREIGN / "expected.npz") as file:
    OBS, ACTS, REWS = np.split(file["obs"], [5, 8]), np.split(file["acts"], [4, 6]), np.split(file["rews"], [4, 6])
EPISODES = list(zip(OBS, ACTS, REWS))
RETURNS = [rews.sum() for rews in REWS]
ENDS = np.isin(np.arange(9), [3, 5, 8])
FLAT = dict(
    obs=np.concatenate([it[:-1] for it in OBS]),
    next=np.concatenate([it[1:] for it in OBS]),
    acts=np.concatenate(ACTS),
    rews=np.concatenate(REWS),
)


def check(episodes, last_obs=True, rewards=True):
    assert len(episodes) == 3
    for episode, (obs, acts, rews) in zip(episodes, EPISODES):
        assert_allclose(episode.obs, obs if last_obs else obs[:-1], rtol=1e-6)
        assert_allclose(episode.acts, acts, rtol=1e-6)
        assert episode.episode_return == (pytest.approx(rews.sum()) if rewards else None)


@pytest.mark.parametrize(
    ("name", "last_obs", "rewards"),
    [
        ("padded-zip.pt", False, True),
        ("padded-old.pt", False, True),
        ("steps-zip.pt", True, False),
        ("steps-old.pt", True, False),
        ("episodes.joblib", True, True),
        ("compressed.joblib", True, True),
        ("minari-hdf5", True, True),
        ("minari-hdf5/data/main_data.hdf5", True, True),
        pytest.param("minari-arrow", True, True, marks=needs("pyarrow")),
        pytest.param("imitation", True, True, marks=needs("pyarrow")),
    ],
)
def test_files_that_the_real_packages_wrote(inspect, name, last_obs, rewards):
    check(load_demonstrations(FOREIGN / name), last_obs, rewards)
    assert [inspect(FOREIGN / name)[key] for key in ("kind", "episodes", "steps")] == ["demonstrations", 3, 9]


def objects(arrays):
    return np.array([*arrays, None], object)[:-1]


def padded(arrays):
    return np.array([np.concatenate([it, np.zeros((4 - len(it), *it.shape[1:]))]) for it in arrays])


Step = collections.namedtuple("Step", "state action reward next_state done")
STEPS = [Step(*row) for row in zip(FLAT["obs"], FLAT["acts"], FLAT["rews"], FLAT["next"], ENDS)]
CUT_OBS = [obs[:-1] for obs in OBS]
LAYOUTS = {
    "ragged": (dict(obs=objects(CUT_OBS), acs=objects(ACTS), rews=objects(REWS), ep_rets=RETURNS), False),
    "zero-padded": (dict(obs=padded(CUT_OBS), acs=padded(ACTS), rews=padded(REWS), ep_rets=RETURNS), False),
    "lengths": (dict(obs_B_T_Do=padded(CUT_OBS), a_B_T_Da=padded(ACTS), r_B_T=padded(REWS), len_B=[4, 2, 3]), False),
    "filler": (
        dict(
            obs=FLAT["obs"],
            actions=FLAT["acts"][:, None],
            rewards=np.ones((9, 1)),
            episode_returns=RETURNS,
            episode_starts=np.roll(ENDS, 1),
        ),
        False,
    ),
    "indices": (
        dict(obs=np.concatenate(OBS), acts=FLAT["acts"], rews=FLAT["rews"], indices=[4, 6], terminal=[True] * 3),
        True,
    ),
    "d4rl": (
        dict(
            observations=FLAT["obs"],
            next_observations=FLAT["next"],
            actions=FLAT["acts"],
            rewards=FLAT["rews"],
            terminals=np.arange(9) == 3,
            timeouts=np.arange(9) == 5,
        ),
        True,
    ),
}
LISTS = {
    "tuples": EPISODES,
    "dicts of lists": [dict(obs=obs.tolist(), act=acts.tolist(), rew=rews.tolist()) for obs, acts, rews in EPISODES],
    "steps": STEPS,
    "steps as dicts": [step._asdict() for step in STEPS],
    "lists of steps": [[list(step) for step in STEPS[start:end]] for start, end in ((0, 4), (4, 6), (6, 9))],
    "tuple of arrays": tuple(np.array(column) for column in zip(*STEPS)),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_of_arrays_in_every_container(layout):
    arrays, last_obs = LAYOUTS[layout]
    with open("npz", "wb") as file:
        np.savez_compressed(file, **arrays)
    Path("pickle").write_bytes(gzip.compress(pickle.dumps(arrays, 2)))
    sources = ["npz", "pickle", arrays]
    if layout != "ragged":
        with h5py.File("hdf5", "w") as file:
            file.update({name: np.asarray(array) for name, array in arrays.items()})
        sources.append("hdf5")
    for source in sources:
        check(load_demonstrations(source), last_obs)
    if layout == "d4rl":
        assert [episode.terminal for episode in load_demonstrations("hdf5")] == [True, False, False]


@pytest.mark.parametrize("layout", LISTS)
def test_every_layout_of_lists(layout):
    Path("pickle").write_bytes(pickle.dumps(LISTS[layout]))
    check(load_demonstrations("pickle"))
    check(load_demonstrations(LISTS[layout]))


def test_whole_numbers_become_discrete_actions_and_arrays_can_be_trained_on():
    (episode,) = load_demonstrations((np.ones((3, 4)), np.array([[0.0], [1.0], [1.0]])))
    assert (episode.acts.tolist(), episode.acts.dtype) == ([0, 1, 1], np.int64)
    model = run.get_learn_function("gail")(env=envs.make("Pendulum-v0"), expert_trajs_path=LAYOUTS["d4rl"][0])
    assert len(model.expert.pairs.obs) == 9


ROWS = [["Trial", "x", "y", "speed", "torque", "Reward"]] + [
    [
        f"run {number}",
        *map(repr, [*obs[t].tolist(), *([acts[t].item(), rews[t].item()] if t < len(acts) else [])]),
        *[""] * 2,
    ][:6]
    for number, (obs, acts, rews) in enumerate(EPISODES)
    for t in range(len(obs))
]
CSV = "".join(",".join(row) + "\n" for row in ROWS)
COLUMNS = dict(obs_columns="x:speed", action_columns="t*e", episode_column="trial")


@pytest.mark.parametrize(
    "data",
    [
        CSV.encode(),
        f"# {CSV}".encode(),
        CSV.replace("Reward\n", "Reward\n-,m,m,m/s,Nm,-\n").encode(),
        CSV.rstrip().encode("utf-8-sig"),
        CSV.replace("\n", "\r\n\r\n").encode(),
        CSV.replace(",", ";").replace(".", ",").encode(),
        CSV.replace(",", "\t").encode("utf-16"),
        ("Pendulum, recorded by Zoë,,,,\n,,,,,\n" + CSV.replace(",", ", ")).encode("cp1252"),
    ],
)
def test_csv_as_people_save_it(monkeypatch, tmp_path, data):
    monkeypatch.setenv("HOME", str(tmp_path))
    Path("my data.txt").write_bytes(data)
    check(load_demonstrations("~/my data.txt", **COLUMNS))


def test_numbered_columns_are_taken_in_order_and_an_error_cell_is_no_comment():
    Path("data.csv").write_text("obs10,act,obs2\n1,2,3\n")
    assert load_demonstrations("data.csv")[0].obs.tolist() == [[3, 1]]
    Path("data.csv").write_text("obs10,act,obs2\n#N/A,2,3\n1,2,3\n")
    with pytest.raises(UserError, match="line 2 has '#N/A'"):
        load_demonstrations("data.csv")


@pytest.mark.slow
def test_a_folder_of_csv_files_with_the_usual_names_is_read_in_order_and_trained_on():
    Path("folder").mkdir()
    for number, name in enumerate(["take2", "take9", "take10"]):
        rows = [row[1:] for row in ROWS if row[0] == f"run {number}"]
        Path("folder", f"{name}.csv").write_text(
            "\n".join(map(",".join, [["obs_0", "obs_1", "obs_2", "action", "reward"], *rows]))
        )
    check(load_demonstrations("folder"))
    Path("one.csv").write_text(CSV)
    flags = [f"--{name}={value}" for name, value in COLUMNS.items()]
    model = run.main(
        [
            "--alg=gail",
            "--env=Pendulum-v0",
            "--expert_trajs_path=one.csv",
            *flags,
            "--max_iters=1",
            "--timesteps_per_batch=8",
            "--num_eval=0",
        ]
    )
    check(model.settings.demonstrations.trajectories)


@pytest.mark.parametrize(
    ("text", "columns", "cause"),
    [
        (CSV, {}, "--obs_columns. It has: Trial, x"),
        (CSV, {**COLUMNS, "action_columns": "torqe"}, "Did you mean 'torque'"),
        (CSV.replace(ROWS[7][2], ""), COLUMNS, "line 8, in episode 1, has a gap or NaN in obs"),
        (CSV.replace(ROWS[7][2], "n/a"), COLUMNS, "line 8 has 'n/a' for y"),
        (CSV[:-30], COLUMNS, "line 13 has . cells"),
        (CSV.replace("run 2", "run 0"), COLUMNS, "mixed"),
    ],
)
def test_a_bad_csv_is_explained(text, columns, cause):
    Path("data.csv").write_text(text)
    with pytest.raises(UserError, match=cause):
        load_demonstrations("data.csv", **columns)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("to", ["baselines_imit", "baselines", "stable-baselines"])
def test_convert_keeps_every_step_and_return(to, seed):
    rng = np.random.default_rng(seed)
    lengths, width = rng.integers(1, 5, size=rng.integers(1, 4)), rng.integers(3)
    episodes = [
        Trajectory(
            rng.normal(size=(n, 2)),
            rng.normal(size=(n, width)) if width else rng.integers(3, size=n),
            rng.normal(size=n),
        )
        for n in (lengths if seed % 2 else [lengths[0]] * 2)
    ]
    save_demonstrations("in", episodes)
    run.main(["convert", "in", "out", "--to", to])
    np.testing.assert_equal([vars(it) for it in load_demonstrations("out")], [vars(it) for it in episodes])


def test_converted_files_have_the_layouts_that_old_code_reads(refused):
    run.main(["convert", str(DEMONSTRATIONS), "gail.npz", "--to=baselines", "--truncate"])
    run.main(["convert", str(DEMONSTRATIONS), "ragged.npz", "--to=baselines"])
    run.main(["convert", str(DEMONSTRATIONS), "sb.npz", "--to=stable-baselines"])
    assert {name: it.shape for name, it in np.load("gail.npz").items()} == dict(
        obs=(25, 837, 11), acs=(25, 837, 3), rews=(25, 837), ep_rets=(25,)
    )
    assert (
        sum(map(len, np.load("ragged.npz", allow_pickle=True)["acs"])) == np.load("sb.npz")["actions"].shape[0] == 24837
    )
    assert b"numpy._core" not in Path("ragged.npz").read_bytes()
    assert "exists already" in refused("convert", "sb.npz", "gail.npz")


@pytest.mark.parametrize(
    "name", ["padded-zip.pt", "steps-old.pt", "episodes.joblib", "minari-hdf5/data/main_data.hdf5"]
)
def test_a_cut_file_is_refused_and_a_changed_one_never_gives_a_traceback(name):
    shutil.copy(FOREIGN / name, "file")
    whole, rng = Path("file").read_bytes(), np.random.default_rng(0)
    for position in rng.integers(len(whole) - 1, size=60):
        Path("file").write_bytes(whole[:position])
        with pytest.raises(UserError, match="file"):
            load_demonstrations("file")
        Path("file").write_bytes(whole[:position] + bytes([rng.integers(256)]) + whole[position + 1 :])
        with contextlib.suppress(UserError):
            assert all(np.isfinite(episode.obs).all() for episode in load_demonstrations("file"))
