"""Files that could be read in two ways are read as their data shows, or refused with the flag that settles it."""

import collections
import importlib
import io
import pickle
import tarfile
from pathlib import Path

import numpy as np
import pytest
from helpers import TESTS
from numpy.testing import assert_allclose, assert_array_equal
from recordings import Recording, csv, hdf5, instance, json_lines, npz, pickled

from baselines_imit import Trajectory, load_demonstrations, run
from baselines_imit.demos import Dataset, flatten_trajectories, save_demonstrations
from baselines_imit.demos.columns import Columns
from baselines_imit.demos.files import in_memory, read_demonstrations
from baselines_imit.runtime import spaces as our_spaces
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import gym, spaces
from baselines_imit.storage import unpickle

R = Recording(2)
STEP = dict(obs="obs", actions="acts", rewards="rews", next_obs="next", dones="done")


def lengths(source, **flags):
    return [len(it) for it in load_demonstrations(source, **flags)]


def walks(count, length, width=4):
    """[count, length, width] states of smooth episodes, each with a start of its own."""
    rng = np.random.RandomState(0)
    return rng.normal(size=(count, 1, width)) + np.cumsum(0.05 * rng.normal(size=(count, length, width)), 1)


@pytest.mark.parametrize("rows", [np.arange(0, len(R.obs), 3), np.random.RandomState(0).permutation(len(R.obs))])
@pytest.mark.parametrize("as_tuples", [False, True])
def test_thinned_or_shuffled_steps_keep_their_next_observations_even_when_converted(inspect, rows, as_tuples):
    columns = {name: column[rows] for name, column in R.named(**STEP).items()}
    path = pickled(list(zip(*columns.values()))) if as_tuples else npz(columns)
    run.main(["convert", path, "ours"])
    for source in (path, "ours"):
        steps = flatten_trajectories(load_demonstrations(source))
        assert_array_equal([steps.obs, steps.next_obs], [R.obs[rows], R.next[rows]])
        assert_array_equal(Dataset(source, with_next=True).next_obs, R.next[rows])
        assert inspect(source)["return_mean"] is None


def test_a_file_of_version_2_opens():
    (episode,) = load_demonstrations(TESTS / "demos" / "version-2.npz")
    assert (episode.obs.tolist(), episode.next_obs.tolist()) == ([[1, 2], [5, 6], [7, 8]], [[3, 4], [7, 8]])
    assert episode.obs_parts.names == ("goal", "position")


def test_a_few_missing_steps_need_a_flag():
    states, kept = walks(3, 41), np.setdiff1d(np.arange(120), [7, 50, 95])
    columns = dict(obs=states[:, :-1], next_obs=states[:, 1:], acts=states[:, 1:, :2], dones=np.eye(40)[[-1] * 3])
    data = {name: np.concatenate(column)[kept] for name, column in columns.items()}
    with pytest.raises(UserError, match=r"3 unmarked.*--row_gaps=ends"):
        load_demonstrations(data)
    assert lengths(data, row_gaps="skips") == [39] * 3
    assert lengths(data, row_gaps="ends") == [7, 32, 10, 29, 15, 24]


def test_time_limits_are_found_where_the_observations_jump_and_nowhere_else():
    states = walks(4, 50)
    data = dict(observations=np.concatenate(states), actions=np.full((200, 2), 0.5), terminals=np.zeros(200))
    assert lengths(data) == [50] * 4
    assert lengths(data, episode_length=100) == [100] * 2
    with_a_clock = np.column_stack([walks(1, 200)[0], np.arange(200) % 25])
    assert lengths({**data, "observations": with_a_clock}) == [200]


def test_an_episode_longer_than_the_envs_limit_is_pointed_out():
    env = Task(spaces.Box(-9, 9, (4,)))
    env.spec = collections.namedtuple("Spec", "max_episode_steps")(20)
    found = in_memory(dict(obs=walks(1, 60)[0], acts=np.full((60, 2), 0.5))).fitted_to(env)
    assert "--episode_length=20" in found.notes[-1]


def of_several_envs(count=3, length=40):
    """Arrays [length, count, ...] in which env i's episodes last 10 + i steps, and their lengths."""
    time = np.arange(length)[:, None] % (10 + np.arange(count))
    episode = np.arange(length)[:, None] // (10 + np.arange(count))
    states = walks(count * length, 20).reshape(count, length, 20, 4)
    envs = np.arange(count)
    arrays = dict(obs=states[envs, episode, time], next_obs=states[envs, episode, time + 1], dones=time == 9 + envs)
    arrays.update(actions=arrays["obs"][..., :2] * 3, rewards=np.ones((length, count)))
    return arrays, [n for env in envs for n in np.bincount(episode[:, env])]


@pytest.mark.parametrize("form", ["arrays", "no next_obs", "steps", "rows in turn", "csv"])
def test_a_recording_of_several_envs_is_taken_apart(form):
    arrays, expected = of_several_envs()
    flat = {name: np.concatenate(array) for name, array in arrays.items()}
    source = {
        "arrays": arrays,
        "no next_obs": {name: array for name, array in arrays.items() if name != "next_obs"},
        "steps": list(zip(*[arrays[name] for name in ("obs", "actions", "rewards", "next_obs", "dones")])),
        "rows in turn": flat,
        "csv": csv({"env": np.tile(np.arange(3), 40), **flat}),
    }[form]
    episodes = load_demonstrations(source)
    assert [len(it) for it in episodes] == expected
    assert_allclose(np.concatenate([it.acts for it in episodes]), np.concatenate(arrays["actions"].swapaxes(0, 1)))


def test_axes_that_the_data_does_not_tell_apart_need_a_flag():
    arrays, expected = of_several_envs()
    del arrays["next_obs"]
    arrays["obs"] = np.random.RandomState(0).normal(size=arrays["obs"].shape)
    with pytest.raises(UserError, match="--leading_axes=steps,envs"):
        load_demonstrations(arrays)
    assert lengths(arrays, leading_axes="steps,envs") == expected


def test_the_starts_of_episodes_tell_the_axes_apart():
    obs = np.random.RandomState(0).normal(size=(40, 3, 4))
    assert (
        lengths(dict(obs=obs, acts=obs[..., :2], episode_starts=np.tile(np.arange(40) % 20 == 0, (3, 1)).T)) == [20] * 6
    )


def test_episodes_that_are_nearly_alike_are_not_taken_for_envs():
    obs = walks(1, 30) + 0.001 * walks(20, 30)
    assert lengths(dict(obs=obs, actions=obs[..., :2])) == [30] * 20


def test_the_observation_after_a_reset_is_not_an_episodes_last():
    episodes = load_demonstrations({**R.named(**STEP), "next_obs": np.roll(R.obs, -1, 0)})
    assert_array_equal(np.concatenate([it.obs for it in episodes]), R.obs)


@pytest.mark.parametrize("dones", [~R.done, R.time == 0])
def test_done_flags_that_are_inverted_or_late_are_read_as_the_data_shows(dones):
    assert lengths({**R.named(**STEP), "dones": dones}) == R.lengths.tolist()


def test_a_ring_that_does_not_say_where_it_starts_is_turned():
    episodes = load_demonstrations({name: np.roll(column, 5, 0) for name, column in R.named(**STEP).items()})
    assert sorted(map(len, episodes)) == sorted(R.lengths)


def test_a_size_that_counts_something_else_cuts_nothing():
    assert lengths({**R.named(**STEP), "size": 5, "index": 3}) == R.lengths.tolist()


@pytest.mark.parametrize("is_full", [False, True])
def test_a_stable_baselines3_buffer_that_saves_memory_and_scales_its_actions(is_full):
    states = walks(1, 9)[0]
    ring = np.roll(states, 4, 0) if is_full else np.vstack([states, np.zeros((3, 4))])
    bounds = collections.OrderedDict(low=np.array([0.0]), high=np.array([4.0]))
    buffer = instance("ReplayBuffer", observations=ring[:, None], actions=np.full((len(ring), 1, 1), 0.25), n_envs=1)
    vars(buffer).update(pos=3 if is_full else 8, full=is_full, optimize_memory_usage=True)
    buffer.action_space, buffer.dones = instance("Box", **bounds), np.zeros((len(ring), 1))
    (episode,) = load_demonstrations(buffer)
    assert_array_equal(episode.obs, states)
    assert episode.acts.tolist() == [[2.5]] * 8


def test_tuples_that_leave_two_orders_need_a_flag(inspect):
    r = Recording(0)
    path = pickled(r.steps("obs rews acts done"))
    with pytest.raises(UserError, match=r"the action or the reward.*--tuple_order"):
        load_demonstrations(path)
    facts = inspect(path, "--tuple_order=state,reward,action,done")
    assert facts["return_mean"] == pytest.approx(r.rews.sum() / len(r.lengths))
    assert "Tuples are read as --tuple_order=obs,reward,action,done." in facts["reading"]
    for order, cause in [("obs,action", "have 4 parts"), ("obs,obs,reward,done", "must have"), ("obs,a,b,c", "must")]:
        with pytest.raises(UserError, match=cause):
            load_demonstrations(path, tuple_order=order)


def test_tuples_that_start_with_the_action_need_a_flag():
    with pytest.raises(UserError, match="part 1 looks more like the observations"):
        load_demonstrations(R.steps("acts obs rews done"))


def test_rewards_of_one_are_told_from_a_mask_and_discrete_states_from_actions():
    r = Recording(0)
    steps = [(s, a, int(not done), later, 1.0) for s, a, later, done in r.steps("obs acts next done")]
    assert [it.episode_return for it in load_demonstrations(steps)] == r.lengths.tolist()
    steps = [(t + 3, t + 4, t % 2, float(t == 5), t == 5) for _ in range(2) for t in range(6)]
    first, _ = load_demonstrations(steps)
    assert (first.obs.tolist(), first.acts.tolist(), first.episode_return) == ([*range(3, 10)], [0, 1] * 3, 1)


def test_lists_of_one_step_are_episodes_and_a_spare_axis_is_not():
    assert lengths([([obs], [act]) for obs, act in R.steps("obs acts")[:5]]) == [1] * 5
    assert lengths([(obs[None], act[None]) for obs, act in R.steps("obs acts")[:5]]) == [5]


def test_several_data_sets_and_odd_names_need_a_flag():
    episodes = [dict(qpos=it.obs[:, :2], qvel=it.obs[:, 2:], ctrl=it.acts) for it in R.episodes]
    path, names = pickled({"train": episodes[:1], "test": episodes[1:]}), dict(action_columns="ctrl")
    with pytest.raises(UserError, match="--obs_columns"):
        load_demonstrations(path)
    with pytest.raises(UserError, match=r"\(train, test\).*--data_key"):
        load_demonstrations(path, obs_columns="qvel,qpos", **names)
    (episode,) = load_demonstrations(path, obs_columns="qvel,qpos", data_key="train", **names)
    assert_array_equal(episode.obs, np.roll(R.episodes[0].obs, -2, 1))
    assert lengths(path, obs_columns="q*", data_key="*", **names) == R.lengths.tolist()


def test_a_bare_array_is_read_by_its_name_or_by_flags():
    for name in ("states.npy", "demo.npy"):
        np.save(name, walks(3, 20))
    assert [it.obs.shape for it in load_demonstrations("states.npy")] == [(20, 4)] * 3
    with pytest.raises(UserError, match="--obs_columns=0:2 --action_columns=3"):
        load_demonstrations("demo.npy")
    episodes = load_demonstrations("demo.npy", obs_columns="0:2", action_columns="3")
    assert_array_equal([np.hstack([it.obs, it.acts]) for it in episodes], walks(3, 20))


def test_one_file_of_a_pair_brings_the_other_and_both_are_hashed():
    for task in ("Walk-v0", "Walk-v1"):
        np.save(f"{task}_obs.npy", R.obs)
        np.save(f"{task}_actions.npy", R.acts)
    found = read_demonstrations(Path("Walk-v0_obs.npy"))
    assert sorted(file.name for file in found.files) == ["Walk-v0_actions.npy", "Walk-v0_obs.npy"]
    with pytest.raises(UserError, match="Give the path"):
        load_demonstrations(".")
    np.save("Walk-v0_actions.npy", R.acts[:-3])
    with pytest.raises(UserError, match=f"{len(R.obs)} observations for {len(R.obs) - 3} actions"):
        load_demonstrations("Walk-v0_obs.npy")


def test_rllibs_fragments_of_two_envs_are_put_together():
    def fragment(episode, start):
        times = [start, start + 1]
        batch = dict(eps_id=[episode] * 2, t=times, obs=[[episode, t] for t in times], actions=[0, 1])
        return dict(type="MultiAgentBatch", policy_batches={"default_policy": batch})

    episodes = load_demonstrations(json_lines([fragment(8, 0), fragment(3, 0), fragment(8, 2), fragment(3, 2)]))
    assert [it.obs.tolist() for it in episodes] == [[[episode, t] for t in range(4)] for episode in (8, 3)]


class Task(gym.Env):
    action_space = spaces.Box(-9, 9, (2,))

    def __init__(self, observation_space):
        self.observation_space = observation_space


def ordered(**parts):
    return spaces.Dict(collections.OrderedDict(parts))


ARM = ordered(y=spaces.Box(-9, 9, (1,)), x=spaces.Box(-9, 9, (1,)))
NESTED = ordered(velocity=spaces.Box(-9, 9, (2,)), mode=spaces.Discrete(3), arm=ARM)
OBSERVED = {**R.parts(walks(1, 6)[0]), "mode": np.arange(6) % 3}
ACTS = np.full((6, 2), 0.5)


@pytest.mark.parametrize("form", ["pickle", "hdf5", "flat names", "csv", "converted", "trajectory", "transitions"])
def test_the_parts_of_an_observation_are_matched_to_the_env_by_name(form):
    data = dict(obs={**OBSERVED, "camera": np.ones((6, 2, 2))}, actions=ACTS)
    flat = {"obs.arm.x": OBSERVED["arm"]["x"], "obs.arm.y": OBSERVED["arm"]["y"], "obs.mode": OBSERVED["mode"]}
    flat.update({"obs.velocity": OBSERVED["velocity"], "actions": ACTS})
    write = {
        "hdf5": lambda: hdf5(data),
        "flat names": lambda: npz({name.replace(".", "/"): array for name, array in flat.items()}),
        "csv": lambda: csv(flat),
        "trajectory": lambda: [Trajectory(OBSERVED, ACTS)],
    }
    episodes = load_demonstrations(write.get(form, lambda: pickled(data))())
    if form == "converted":
        save_demonstrations("ours", episodes)
        episodes = load_demonstrations("ours")
    expected = our_spaces.flatten(NESTED, OBSERVED)
    if form == "transitions":
        steps = flatten_trajectories(episodes).fitted_to(Task(NESTED))
        return assert_array_equal([steps.obs, steps.next_obs], [expected[:-1], expected[1:]])
    fitted = in_memory(episodes).fitted_to(Task(NESTED))
    assert_array_equal(fitted.trajectories[0].obs, expected)
    assert_array_equal(fitted.fitted_to(Task(NESTED)).trajectories[0].obs, expected)


def test_the_parts_are_matched_beneath_gyms_flattening_wrapper():
    env = importlib.import_module("gym.wrappers").FlattenObservation(Task(ARM))
    (episode,) = in_memory(dict(obs=OBSERVED["arm"], actions=ACTS)).fitted_to(env).trajectories
    assert_allclose(episode.obs[0], env.observation(dict(x=OBSERVED["arm"]["x"][0], y=OBSERVED["arm"]["y"][0])), 1e-6)


@pytest.mark.parametrize("given", ["velocity,arm/x", "obs/velocity,obs/arm/x"])
def test_a_flag_chooses_the_same_parts_of_the_next_observations(given):
    path = hdf5({"data": {"demo_0": dict(obs=R.parts(R.obs[:4]), next_obs=R.parts(R.next[:4]), actions=R.acts[:4])}})
    (episode,) = load_demonstrations(path, obs_columns=given)
    assert_array_equal(episode.obs, np.delete(np.roll(R.episodes[0].obs, -2, 1), -1, 1))


def test_parts_of_other_names_are_refused_until_their_order_is_given():
    data = dict(obs={"b": OBSERVED["arm"]["y"], "a": OBSERVED["arm"]["x"]}, actions=ACTS)
    with pytest.raises(UserError, match=r"parts a, b, but the env's have y, x.*--obs_columns"):
        in_memory(data).fitted_to(Task(ARM))
    (episode,) = in_memory(data, Columns(obs_columns="b,a")).fitted_to(Task(ARM)).trajectories
    assert_allclose(episode.obs, our_spaces.flatten(ARM, OBSERVED["arm"]), rtol=1e-6)


def test_tuples_of_categories_and_one_hot_actions_are_fitted():
    env = Task(spaces.Tuple([spaces.Discrete(2), spaces.Discrete(3)]))
    env.action_space = spaces.Discrete(3)
    (episode,) = in_memory(dict(obs=[(1, 0), (0, 2)], acts=np.eye(3)[[2, 0]])).fitted_to(env).trajectories
    assert (episode.obs.tolist(), episode.acts.tolist()) == ([[0, 1, 1, 0, 0], [1, 0, 0, 0, 1]], [2, 0])


def test_csv_columns_with_units_or_lists_are_read_and_the_others_are_named(inspect):
    Path("units.csv").write_text("obs_0,obs_1 [m/s],obs_2 (rad),action,action_prob\n1,2,3,1,0.5\n")
    assert load_demonstrations("units.csv")[0].obs.tolist() == [[1, 2, 3]]
    assert "These columns are not read: action_prob." in inspect("units.csv")["notes"]
    Path("lists.csv").write_text(
        ',state,action\n0,"[ 1.  2.\n -3.]",[0.5]\n1,"array([4, 5, 6], dtype=float32)",[1.5]\n'
    )
    (episode,) = load_demonstrations("lists.csv")
    assert (episode.obs.tolist(), episode.acts.tolist()) == ([[1, 2, -3], [4, 5, 6]], [[0.5], [1.5]])


def test_a_clock_that_jitters_starts_no_episode():
    time = np.array([0, 1, 2, 3, 4, 5, 7, 6, 8, 9])
    assert lengths(csv(dict(time=time, obs=R.obs[:10], action=R.acts[:10]))) == [10]


def test_an_accountants_negative_number_is_not_read_as_a_list():
    Path("data.csv").write_text("obs0,obs1,action\n1,(2.5),0\n1,3.5,1\n")
    with pytest.raises(UserError, match=r"line 2 has '\(2.5\)'"):
        load_demonstrations("data.csv")


def test_an_episodes_total_reward_does_not_make_it_a_step():
    episodes = load_demonstrations([dict(obs=obs, acts=obs[:, :2], reward=7.0) for obs in walks(3, 20)])
    assert [(len(it), it.episode_return) for it in episodes] == [(20, 7)] * 3


def test_a_tensor_that_pickle_wrote_and_values_appended_to_a_file_are_read():
    (episode,) = load_demonstrations(TESTS / "demos" / "tensors.pkl")
    assert (episode.obs.tolist(), episode.acts.tolist()) == ([[0, 1], [2, 3], [4, 5]], [1, 0])
    with open("data", "wb") as file:
        np.save(file, R.obs)
        np.save(file, R.acts)
    assert_array_equal(load_demonstrations("data")[0].acts, R.acts)


def tar():
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz") as file:
        file.addfile(tarfile.TarInfo("demos.npz"))
    return packed.getvalue()


@pytest.mark.parametrize(
    ("data", "description"),
    [
        (tar(), "a tar archive"),
        (b"MATLAB 5.0 MAT-file" + bytes(200), "a MATLAB file"),
        (pickle.dumps({1, 2}), "set where episodes should be"),
        (pickle.dumps({"weights": [1.0], "when": np.datetime64("2020")}), "the entries weights, when"),
        (pickle.dumps([("left", 1.0, "up"), ("up", 0.0, "left")]), "numbers"),
        (pickle.dumps(dict(obs=np.ones((3, 2)), acts={"a": 1})), "numbers"),
        (b'{"name": "a run"}', "the entries name"),
    ],
    ids=lambda it: it if isinstance(it, str) else "file",  # gzip's bytes hold the time, and workers must agree on names
)
def test_a_sound_file_is_described_and_not_called_damaged(data, description):
    Path("file").write_bytes(data)
    with pytest.raises(UserError, match=description) as refusal:
        load_demonstrations("file")
    assert "damaged" not in str(refusal.value)


class Settings(dict):
    pass


class Bag(set):
    pass


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_any_class_becomes_a_record_and_numpy_may_have_any_name(protocol):
    values = [
        Settings(rate=2),
        Bag([1]),
        collections.deque([1], 5),
        {np.str_("key"): np.arange(2)},
        np.zeros(2, "M8[s]"),
    ]
    data = pickle.dumps(values, protocol)
    if protocol < 4:
        data = data.replace(b"._core.multiarray", b".core.multiarray").replace(b".multiarray", b"._multiarray_umath")
    settings, bag, deque, arrays, dates = unpickle.loads(data)
    assert (settings.fields, bag.short_name, deque, arrays["key"].tolist()) == ({"rate": 2}, "Bag", [1], [0, 1])
    assert isinstance(dates, unpickle.Record)


def test_inspect_says_that_a_path_is_missing(refused):
    assert "There is no file or folder missing.npz" in refused("inspect", "missing.npz")
