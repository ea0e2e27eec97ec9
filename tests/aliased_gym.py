"""The old gym as a script sees it. test_exec.py runs this file through `exec`.

On the legacy stack most of it is gym 0.15.7 itself, so there these checks confirm what they expect of the bridge.
"""

import json
from pathlib import Path

import gym
import mujoco_py
import numpy as np
import pytest
from gym.utils import seeding
from helpers import needs

from baselines_imit.runtime.gym import IS_OLD_GYM

current_only = pytest.mark.skipif(IS_OLD_GYM, reason="the real thing needs a display")
ARM = """<mujoco><option gravity="0 0 0"/><worldbody><body name="arm"><joint name="turn" axis="0 0 1"/>
<geom name="ball" size="0.1" pos="2 0 0"/><site name="tip" pos="2 0 0"/></body></worldbody></mujoco>"""


class Counter(gym.Env):
    """Written as for gym 0.9. An episode has three steps."""

    observation_space, action_space = gym.spaces.Box(0, 9, (1,)), gym.spaces.Box(-2, 2, (1,))
    metadata = {"render.modes": ["rgb_array"]}  # noqa: RUF012

    def _reset(self):
        self.count = 0
        return np.zeros(1, np.float32)

    def _step(self, action):
        self.count += 1
        return np.full(1, self.count, np.float32), float(action[0]), self.count == 3, {}

    def _render(self, mode="human", close=False):
        return np.full((16, 16, 3), 50 * self.count, np.uint8)


def episode(env, action=1.0):
    env.reset()
    return [env.step(np.array([action])) for _ in range(3)]


def test_methods_with_an_underscore_are_the_methods():
    class Plus(gym.Wrapper):
        def _step(self, action):
            return super()._step(action + 1)

    class Twice(gym.RewardWrapper):
        def _reward(self, reward):
            return 2 * reward

    class Helped(Plus):
        def step(self, action):
            return self._step(10 * action)

    class MoreHelped(Helped):
        def _step(self, action):
            return self.env.step(-action)

    assert episode(Twice(Plus(Counter())))[0][1] == 4
    assert episode(MoreHelped(Counter()))[0][1] == -10


def test_wrappers_have_the_old_api():
    wrappers = gym.wrappers
    env = wrappers.FrameStack(wrappers.RecordEpisodeStatistics(wrappers.RescaleAction(Counter(), a=0, b=1)), 2)
    obs, reward, done, info = episode(env)[-1]
    assert (np.array(obs).tolist(), reward, done) == ([[2], [3]], 2, True)
    assert (info["episode"]["r"], info["episode"]["l"]) == (6, 3)
    assert episode(wrappers.ClipReward(wrappers.ClipAction(Counter()), 0, 1.5), 5.0)[0][1] == 1.5
    skipping = wrappers.SkipWrapper(1)(Counter())
    skipping.reset()
    assert [skipping.step([1.0])[1:3] for _ in range(2)] == [(2, False), (1, True)]
    with pytest.raises(AttributeError, match=r"gym\.wrappers\.RecordVideo is not supplied"):
        wrappers.RecordVideo  # noqa: B018


@current_only
@needs("ale_py")
def test_pictures_are_observed():
    from gym.wrappers.pixel_observation import PixelObservationWrapper

    counter = Counter()
    counter.reset()
    assert episode(PixelObservationWrapper(counter))[-1][0]["pixels"].max() == 150
    game = gym.wrappers.AtariPreprocessing(gym.make("PongNoFrameskip-v4"), noop_max=3)
    assert game.reset().shape == game.step(0)[0].shape == (84, 84)


@pytest.mark.parametrize("kind", ["SyncVectorEnv", "AsyncVectorEnv"])
def test_vector_envs(kind):
    env = getattr(gym.vector, kind)([Counter, Counter])
    assert env.reset().shape == env.observation_space.shape == (2, 1)
    steps = [env.step(np.array([[1.0], [2.0]])) for _ in range(3)]
    env.close()
    assert [np.ravel(part).tolist() for part in steps[-1][:3]] == [[0, 0], [1, 2], [True, True]]


def test_the_monitor_keeps_episodes_and_guards_its_folder():
    from gym.wrappers import monitor

    counter = Counter()
    counter.spec = gym.spec("Pendulum-v0")  # gym reads only results that name their env
    env = gym.wrappers.Monitor(counter, "results", video_callable=False)
    for action in (1.0, 2.0):
        episode(env, action)
    with pytest.raises(gym.error.ResetNeeded):
        env.step([0.0])
    env.close()
    results = monitor.load_results("results")
    assert (results["episode_rewards"], results["episode_lengths"]) == ([3, 6], [3, 3])
    with pytest.raises(gym.error.Error, match="force=True"):
        gym.wrappers.Monitor(Counter(), "results")
    assert [it for it in range(3000) if monitor.capped_cubic_video_schedule(it)][-4:] == [512, 729, 1000, 2000]


@current_only
@needs("imageio_ffmpeg")
def test_the_monitor_records_videos():
    import imageio_ffmpeg

    env = gym.wrappers.Monitor(Counter(), "results")
    episode(env)
    env.close()
    ((video, _),) = json.loads(next(Path("results").glob("*.manifest.json")).read_text())["videos"]
    _, *frames = imageio_ffmpeg.read_frames(f"results/{video}")
    np.testing.assert_allclose([frame[0] for frame in frames], [0, 50, 100, 150], atol=3)


def test_seeding():
    assert seeding.hash_seed(7, max_bytes=4) == seeding.hash_seed(7) % 2**32 != seeding.hash_seed(7)
    assert seeding.create_seed("ab", max_bytes=2) == ord("a") + 256 * ord("b")
    assert seeding._int_list_from_bigint(5 + 3 * 2**32) == [5, 3]
    space = gym.spaces.Discrete(1000)
    space.seed(3)
    assert space.sample() == seeding.np_random(3)[0].randint(1000)


def test_spaces():
    space = gym.make("Pendulum-v0").action_space
    assert type(space) is gym.spaces.Box
    assert space.contains(np.array([0.5], np.float64))
    assert not space.contains(np.array([2.5]))
    assert gym.spaces.Discrete(0).n == 0


def test_one_seed_serves_all_spaces():
    from gym.spaces import prng

    space, samples = gym.spaces.Box(0, 1, (3,)), []
    for seed in (1, 1, 2):
        space.sample()
        prng.seed(seed)
        samples.append(space.sample().tolist())
    assert samples[0] == samples[1] != samples[2]


def test_utilities():
    from gym.utils import atomic_write, closer, reraise

    with atomic_write.atomic_write("file") as file:
        file.write("whole")
    assert [path.read_text() for path in Path().glob("file*")] == ["whole"]
    closing = closer.Closer(atexit_register=False)
    with open("file") as file:
        closing.register(file)
        closing.close()
        assert file.closed
    try:
        int("x")
    except ValueError:
        with pytest.raises(Exception, match=r"(?s)invalid literal.*Give a number"):
            reraise(suffix="Give a number.")


def test_a_tabular_task():
    from gym.envs.toy_text import discrete

    env = discrete.DiscreteEnv(2, 1, {1: {0: [(0.0, 1, 0, False), (1.0, 0, 5, True)]}}, [0, 1])
    assert (env.reset(), env.step(0)) == (1, (0, 5, True, {"prob": 1.0}))


@current_only
def test_shapes_are_drawn_where_their_transforms_put_them():
    from gym.envs.classic_control import rendering

    viewer = rendering.Viewer(100, 100)
    viewer.set_bounds(-1, 1, -1, 1)
    dot = viewer.draw_circle(0.1, color=(1, 0, 0))
    dot.add_attr(rendering.Transform(translation=(0.5, 0)))
    dot.add_attr(rendering.Transform(rotation=np.pi / 2))
    image = viewer.render(return_rgb_array=True)
    np.testing.assert_allclose(np.argwhere(image[..., 1] == 0).mean(0), [25, 50], atol=1)
    assert viewer.render(return_rgb_array=True).min() == 255


def test_mujoco_py():
    model = mujoco_py.load_model_from_xml(ARM)
    sim = mujoco_py.MjSim(model, nsubsteps=5)
    sim.data.set_joint_qvel("turn", 3.0)
    sim.forward()
    np.testing.assert_allclose(sim.data.get_site_xvelp("tip"), [0, 6, 0])
    saved = sim.get_state().flatten()
    sim.step()
    assert sim.data.get_joint_qpos("turn") == pytest.approx(3 * 5 * model.opt.timestep)
    sim.set_state_from_flattened(saved)
    assert sim.data.qpos[model.get_joint_qpos_addr("turn")] == sim.data.time == 0
    assert (model.body_names, model.geom_name2id("ball"), mujoco_py.const.GEOM_SPHERE) == (("world", "arm"), 0, 2)
    with pytest.raises(AttributeError, match=r"mujoco_py\.MjSimPool is not supplied"):
        mujoco_py.MjSimPool  # noqa: B018


def test_a_benchmark_gives_its_tasks_and_scores_as_gym_0_9_did():
    from gym.benchmarks import registration, scoring

    task = gym.benchmark_spec("Atari40M").tasks[3]
    assert (task.env_id, task.max_timesteps) == ("PongNoFrameskip-v4", 40_000_000)
    episodes = [0] * 5, [100.0], [10] * 5, [1.0, 2, 4, 12, 16], list("tette"), [101.0, 103, 106, 110, 115]
    tasks = [dict(env_id="CartPole-v0", trials=1, max_timesteps=35, reward_floor=0, reward_ceiling=10)]
    for rule, score, seconds in [
        (scoring.ClipTo01ThenAverage(2), 0.6, 8),
        (scoring.TotalReward(), 7 / 30, 6),
        (scoring.RewardPerTime(), 7 / 60, 6),
    ]:
        benchmark = registration.Benchmark("mine", rule, tasks)
        trials = {"CartPole-v0": [benchmark.score_evaluation("CartPole-v0", *episodes)]}
        total = scoring.benchmark_aggregate_score(benchmark, trials)
        assert (total["score"], total["summed_training_seconds"]) == pytest.approx((score, seconds))


def test_a_monitors_folder_is_scored_but_not_uploaded():
    from gym.scoreboard import scoring

    env = gym.wrappers.Monitor(gym.make("CartPole-v0"), "runs/first", video_callable=False)
    for _ in range(100):
        env.reset()
        while not env.step(0)[2]:
            pass
    mean = np.mean(env.get_episode_rewards())
    env.close()
    assert scoring.score_from_local("runs/first")["mean"] == pytest.approx(mean)
    assert scoring.benchmark_score_from_local("ClassicControl2-v0", "runs")["score"] == pytest.approx(mean / 200)
    solved = scoring.score_from_merged([10, 20, 30, 40], [1, 2, 4, 12], list("tett"), [101, 103, 106, 110], 100, 2, 3)
    assert [solved[it] for it in ("mean", "timestep_t_value", "seconds_to_solve")] == [8, 10, 6]
    with pytest.raises(AttributeError, match="closed in 2017"):
        gym.upload("runs/first")


@pytest.mark.skipif(IS_OLD_GYM, reason="gym 0.15 had dropped it too")
def test_a_subclass_of_time_limit_can_ask_whether_it_is_past_the_limit():
    env = gym.wrappers.TimeLimit(gym.make("CartPole-v0").unwrapped, 2)
    env.reset()
    assert [(env.step(0)[2], env._past_limit()) for _ in range(2)] == [(False, False), (True, True)]


def test_a_subclass_of_a_vector_env_can_step_its_envs_itself():
    class Once(gym.vector.SyncVectorEnv):
        def step_wait(self):
            for index, (env, action) in enumerate(zip(self.envs, self._actions)):
                self.observations[index], self._rewards[index], self._dones[index], _ = env.step(action)
            return self.observations, self._rewards, self._dones, []

    results = []
    for kind in (Once, gym.vector.SyncVectorEnv):
        envs = kind([lambda: gym.make("CartPole-v0")] * 2)
        envs.seed(0)
        envs.reset()
        results.append(np.column_stack(envs.step([0, 1])[:3]))
        assert envs._rewards.tolist() == [1, 1]
    np.testing.assert_allclose(*results, rtol=1e-6)


def test_scaled_pictures_in_a_space_of_bytes_are_refused():
    class Scaled(Counter):
        observation_space = gym.spaces.Box(0, 255, (1,), np.uint8)

        def _reset(self):
            return np.full(1, 0.5)

    gym.register("Scaled-v0", entry_point=Scaled)
    with pytest.raises(Exception, match="fractions below 1"):
        gym.make("Scaled-v0").reset()


def test_an_env_that_declares_another_space_than_it_observes_is_left_to_its_script():
    class Sloppy(Counter):
        observation_space = gym.spaces.Box(0, 1, (28,))

    gym.register("Sloppy-v0", entry_point=Sloppy)
    env = gym.make("Sloppy-v0")
    assert np.shape(env.reset()) == np.shape(env.step([0])[0]) != env.observation_space.shape


@pytest.mark.parametrize("value", [2.0, property(lambda self: 2.0)])
def test_a_constant_that_a_subclass_defines_changes_the_physics(value):
    from gym.envs.classic_control import AcrobotEnv

    envs = type("Heavy", (AcrobotEnv,), {"LINK_MASS_2": value})(), AcrobotEnv(), AcrobotEnv()
    envs[1].LINK_MASS_2 = 2.0
    for env in envs:
        env.seed(0)
        env.reset()
    of_class, of_object, usual = (env.step(0)[0].tolist() for env in envs)
    assert of_class == of_object != usual


def test_a_subclass_of_a_classic_task_decides_what_is_observed_and_what_is_the_goal():
    from gym.envs.classic_control import AcrobotEnv, PendulumEnv

    class Blind(PendulumEnv):
        def _get_obs(self):
            return super()._get_obs()[:2]

    class Easy(AcrobotEnv):
        def _terminal(self):
            return True

    blind, easy = Blind(), Easy()
    assert blind.reset().shape == blind.step([0.0])[0].shape == (2,)
    easy.reset()
    assert easy.step(0)[1:3] == (0, True)


def test_a_cartpole_with_a_reset_of_its_own_is_paid_for_the_last_step_of_every_episode():
    from gym.envs.classic_control import CartPoleEnv

    class Falling(CartPoleEnv):
        def reset(self):
            self.state, self.steps_beyond_done = [0, 0, 1, 0], None

    env = Falling()
    for _ in range(2):
        env.reset()
        assert env.step(0)[1:3] == (1, True)


def test_a_subclass_of_the_monitor_can_reset_by_its_parts():
    class Own(gym.wrappers.Monitor):
        def reset(self):
            self._before_reset()
            self._after_reset(self.env.reset())

    env = Own(Counter(), "watched", video_callable=False)
    env.reset()
    while not env.step([1.0])[2]:
        pass
    env.close()
    assert env.get_episode_rewards() == [3]


@pytest.mark.skipif(IS_OLD_GYM, reason="gym 0.15 has its own")
def test_a_second_registry_is_apart_from_the_first():
    registry = gym.envs.registration.EnvRegistry()
    registry.register("Apart-v0", entry_point=Counter, max_episode_steps=1)
    env = registry.make("Apart-v0")
    env.reset()
    assert env.step([0])[2]
    assert "Apart-v0" not in gym.envs.registry
