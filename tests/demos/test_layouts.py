"""One set of trajectories, written in every layout that is read, comes back the same from each."""

import base64
import collections
import gzip
import pickle
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from recordings import Recording, csv, hdf5, instance, json_lines, npz, pickled, ring

from baselines_imit import load_demonstrations
from baselines_imit.demos import npz_formats, save_demonstrations


def written_by(write):
    return lambda r: (write(Path("data"), r.episodes), "data")[1]


def sb3_buffer(r, spare, start):
    arrays = r.named(observations="obs", next_observations="next", rewards="rews", dones="done", timeouts="truncated")
    arrays["actions"] = r.acts.reshape(len(r.acts), -1)
    arrays = {name: ring(column, spare, start)[:, None] for name, column in arrays.items()}
    state = dict(pos=len(r.obs) if spare else start, full=not spare, n_envs=1, optimize_memory_usage=False)
    return pickled(instance("ReplayBuffer", **arrays, **state))


def spinning_up_buffer(r):
    arrays = r.named(obs_buf="obs", obs2_buf="next", act_buf="acts", rew_buf="rews", done_buf="terminated")
    arrays = {name: ring(column, start=5) for name, column in arrays.items()}
    return pickled(instance("ReplayBuffer", **arrays, ptr=5, size=len(r.obs), max_size=len(r.obs)))


def uninitialised_buffer(r):
    arrays = r.named(obses="obs", next_obses="next", actions="acts", rewards="rews")
    arrays = {name: np.concatenate([column, 7 + column[:9]]) for name, column in arrays.items()}
    return pickled({**arrays, "not_dones": np.append(~r.done, [1] * 9)[:, None], "idx": len(r.obs), "full": False})


def rllib(r, pack=lambda column: column):
    """In fragments of five steps, over two files."""
    names = dict(actions="acts", rewards="rews", terminateds="terminated", truncateds="truncated", t="time")
    batches = []
    for start in range(0, len(r.obs), 5):
        rows = slice(start, start + 5)
        batch = {name: column[rows] for name, column in r.named(**names).items()}
        batch.update(type="SampleBatch", eps_id=900 - r.label[rows], obs=pack(r.obs[rows]), new_obs=pack(r.next[rows]))
        batches.append(batch)
    Path("out").mkdir()
    json_lines(batches[:3], "out/output-0_worker-0_0.json")
    json_lines(batches[3:], "out/output-0_worker-0_1.json")
    return "out"


def lz4(column):
    packed = pytest.importorskip("pyarrow").compress(pickle.dumps(column), "lz4", asbytes=True)
    return base64.b64encode(packed).decode()


def parquet(r):
    arrow, writer = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    columns = {"observation.state": r.obs, "action": r.acts, "next.reward": r.rews, "episode_index": r.label}
    writer.write_table(arrow.table({name: column.tolist() for name, column in columns.items()}), "data")
    return "data"


def robomimic(r):
    """Its `dones` stay set once the task is solved."""
    demos = {
        f"demo_{number + 8}": dict(
            obs=r.parts(it.obs[:-1]),
            next_obs=r.parts(it.obs[1:]),
            states=it.obs[:-1, :1],
            actions=it.acts,
            rewards=it.rews,
            dones=np.arange(len(it)) > len(it) - 3,
        )
        for number, it in enumerate(r.episodes)
    }
    return hdf5({"data": demos, "mask": {"train": np.array([b"demo_8"])}})


def in_folder(names, write):
    Path("set").mkdir()
    for name, value in names.items():
        write(f"set/{name}", value)
    return "set"


def appended(values):
    Path("data").write_bytes(b"".join(map(pickle.dumps, values)))
    return "data"


def bare(r):
    np.save("data.npy", np.column_stack([r.obs, r.acts, r.rews, r.done]))
    reward = r.width + r.acts[0].size
    columns = dict(obs_columns=f"0:{r.width - 1}", action_columns=f"{r.width}:{reward - 1}")
    return "data.npy", dict(columns, reward_column=str(reward), done_column=str(reward + 1))


def gzipped(path):
    Path("data.gz").write_bytes(gzip.compress(Path(path).read_bytes()))
    return "data.gz"


def with_reset_info(r):
    steps = r.steps("obs acts rews next done")
    return pickled([((step[0], {}) if time == 0 else step[0], *step[1:]) for step, time in zip(steps, r.time)])


def with_none_at_the_end(r):
    steps = r.steps("obs acts next rews")
    return pickled([(*step[:2], None if done else step[2], step[3]) for step, done in zip(steps, r.done)])


def dummy_first_row(column):
    return np.concatenate([np.zeros_like(column[:1]), column]).reshape(len(column) + 1, -1)


STEP = dict(state="obs", action="acts", reward="rews", next_state="next")
PLAIN = dict(obs="obs", actions="acts", rewards="rews")
TUPLE_ORDERS = [
    "obs acts rews next done",
    "obs next acts rews done",
    "obs acts next rews done",
    "obs acts rews done next",
    "obs acts done next rews",
    "obs acts rews next terminated",
    "obs acts rews next",
    "obs acts next rews",
    "next obs acts rews done",
]
# Layouts that keep each episode's last observation and whether it was terminal; only the first; and neither.
WITH_TERMINAL = {
    "ours": written_by(save_demonstrations),
    "imitation": written_by(npz_formats.write_rollouts),
    "d4rl": lambda r: hdf5(r.named(**STEP, terminals="terminated", timeouts="truncated")),
    "d4rl without timeouts": lambda r: hdf5(r.named(**STEP, terminals="terminated")),
    "gymnasium's steps": lambda r: pickled([(*it, {}) for it in r.steps("obs acts rews next terminated truncated")]),
    "sb3 buffer, part full": lambda r: sb3_buffer(r, spare=7, start=0),
    "sb3 buffer, wrapped": lambda r: sb3_buffer(r, spare=0, start=7),
    "rllib": rllib,
    "rllib, compressed": lambda r: rllib(r, lz4),
    "csv of transitions": lambda r: csv(r.named(**STEP, terminated="terminated", truncated="truncated")),
}
WITH_LAST_OBS = {
    **{f"tuples of {order}": lambda r, order=order: pickled(r.steps(order)) for order in TUPLE_ORDERS},
    **{f"arrays of {order}": lambda r, order=order: pickled(r.columns(order)) for order in TUPLE_ORDERS[:3]},
    "tuples with a mask": lambda r: pickled([(*it[:4], 1.0 - it[4]) for it in r.steps(TUPLE_ORDERS[0])]),
    "deque": lambda r: pickled(collections.deque(r.steps(TUPLE_ORDERS[1]), maxlen=99), protocol=0),
    "lists of tuples": lambda r: pickled(r.by_episode(r.steps(TUPLE_ORDERS[2]))),
    "tuples after gymnasium's reset": with_reset_info,
    "tuples with dicts": lambda r: pickled(
        [(r.parts(s), a, reward, r.parts(later), done) for s, a, reward, later, done in r.steps(TUPLE_ORDERS[0])]
    ),
    "list buffer, wrapped": lambda r: pickled(
        instance("Memory", position=3, memory=r.steps(TUPLE_ORDERS[0])[-3:] + r.steps(TUPLE_ORDERS[0])[:-3])
    ),
    "spinning up's buffer": spinning_up_buffer,
    "uninitialised buffer": uninitialised_buffer,
    "buffer with no size": lambda r: npz({k: ring(v, spare=6) for k, v in r.named(**STEP, done="done").items()}),
    "episodes as tuples": lambda r: pickled([(it.obs, it.acts, it.rews) for it in r.episodes]),
    "tuple of episodes": lambda r: pickled(
        tuple([getattr(it, n) for it in r.episodes] for n in ("obs", "acts", "rews"))
    ),
    "dict of episodes": lambda r: pickled({n: [getattr(it, n) for it in r.episodes] for n in ("obs", "acts", "rews")}),
    "appended episodes": lambda r: appended([dict(obs=it.obs, acts=it.acts, rews=it.rews) for it in r.episodes]),
    "lists of dicts": lambda r: pickled(
        [dict(obs=[r.parts(obs) for obs in it.obs], acts=it.acts, rews=it.rews) for it in r.episodes]
    ),
    "previous and present state": lambda r: npz(r.named(prev_state="obs", action="acts", reward="rews", state="next")),
    "json steps": lambda r: json_lines(dict(zip([*STEP, "done"], it)) for it in r.steps(TUPLE_ORDERS[0])),
    "json episodes": lambda r: json_lines(
        [{"env": "Walk", "episodes": [dict(states=it.obs, actions=it.acts, rewards=it.rews) for it in r.episodes]}]
    ),
    "robomimic": robomimic,
    "a file for each episode": lambda r: in_folder(
        {f"episode_{9 + n}.npz": dict(obs=it.obs, acts=it.acts, rews=it.rews) for n, it in enumerate(r.episodes)},
        lambda path, arrays: np.savez(path, **arrays),
    ),
    "dm_env's time steps": lambda r: pickled(
        {
            number: dict(
                observation=it.obs, action=dummy_first_row(it.acts), reward=dummy_first_row(it.rews), discount=1
            )
            for number, it in enumerate(r.episodes)
        }
    ),
}
WITHOUT_LAST_OBS = {
    "baselines": written_by(npz_formats.write_baselines),
    "stable-baselines": written_by(npz_formats.write_stable_baselines),
    "from one env of a VecEnv": lambda r: npz({k: v[:, None] for k, v in r.named(**PLAIN, dones="done").items()}),
    "None for the last state": with_none_at_the_end,
    "tuples with no next state": lambda r: pickled(r.steps("obs acts rews done")),
    "lengths": lambda r: npz(r.named(**PLAIN, episode_lengths="lengths")),
    "row numbers": lambda r: npz({**r.named(**PLAIN), "episode_ends": np.cumsum(r.lengths)}),
    "flags named as row numbers": lambda r: npz(r.named(**PLAIN, episode_ends="done")),
    "masks": lambda r: npz({**r.named(**PLAIN), "masks": 1.0 - r.done}),
    "a step counter": lambda r: npz(r.named(**PLAIN, timestep="time")),
    "unnamed in an npz": lambda r: (np.savez("data.npz", *r.columns("obs acts rews done")), "data.npz")[1],
    "a dict in an npz": lambda r: (np.savez("data.npz", r.named(**PLAIN, dones="done")), "data.npz")[1],
    "workers": lambda r: pickled({"worker_0": r.named(**PLAIN, dones="done")}),
    "labels": lambda r: npz(r.named(**PLAIN, episode_id="label")),
    "padded, with lengths": lambda r: npz(
        {"lengths": r.lengths, **{name: r.padded(column) for name, column in r.named(**PLAIN).items()}}
    ),
    "padded with zeros": lambda r: npz({k: r.padded(v) for k, v in r.named(**PLAIN, dones="done").items()}),
    "padded with NaN": lambda r: npz({k: r.padded(1.0 * v, np.nan) for k, v in r.named(**PLAIN).items()}),
    "parquet": parquet,
    "bare array": bare,
    "npy files": lambda r: in_folder(
        r.named(expert_states="obs", expert_actions="acts", expert_rewards="rews", expert_dones="done"), np.save
    ),
    "text files": lambda r: in_folder(
        {f"{name}.csv": column for name, column in r.named(**PLAIN, dones="done").items()}, np.savetxt
    ),
    "csv with done": lambda r: csv(r.named(**PLAIN, done="done")),
    "csv with labels, gzipped": lambda r: gzipped(csv(r.named(episode="label", **PLAIN), delimiter="\t")),
    "csv with a step counter": lambda r: csv(r.named(t="time", **PLAIN)),
}
LAYOUTS = {**WITH_TERMINAL, **WITH_LAST_OBS, **WITHOUT_LAST_OBS}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_trajectories(layout, monkeypatch, tmp_path):
    for seed in range(8):
        (tmp_path / str(seed)).mkdir()
        monkeypatch.chdir(tmp_path / str(seed))
        recording = Recording(seed)
        written = LAYOUTS[layout](recording)
        path, flags = written if isinstance(written, tuple) else (written, {})
        episodes = load_demonstrations(path, **flags)
        assert [len(it) for it in episodes] == recording.lengths.tolist(), seed
        for found, given in zip(episodes, recording.episodes):
            assert_allclose(found.obs, given.obs[:-1] if layout in WITHOUT_LAST_OBS else given.obs, rtol=1e-12)
            assert_allclose(found.acts.reshape(given.acts.shape), given.acts, rtol=1e-12)
            assert found.episode_return == pytest.approx(given.episode_return)
            if layout in WITH_TERMINAL:
                assert found.terminal == given.terminal
