"""A fork's own MuJoCo models, and the rarer parts of mujoco_py. test_exec.py runs this file through `exec`."""

import importlib.util
from pathlib import Path

import gym
import mujoco_py
import numpy as np
import pytest
from gym.envs.mujoco import mujoco_env

from baselines_imit.runtime.gym import IS_OLD_GYM

OLD_ASSETS = Path(gym.__file__).parent / "envs" / "mujoco" / "assets"
needs_robotics = pytest.mark.skipif(
    not IS_OLD_GYM and importlib.util.find_spec("gymnasium_robotics") is None, reason="needs the robotics extra"
)
ROD_AND_BOX = """<mujoco><default class="top"><default class="heavy"><geom density="2000"/></default></default>
<worldbody><body childclass="top"><freejoint/><geom class="heavy" type="capsule" size="0.1 0.2"/>
<geom type="box" size="0.1 0.1 0.1" pos="1 0 0" mass="3"/></body>
<body name="hand" mocap="true"/><body name="held"><freejoint/><geom size="0.1" contype="0" conaffinity="0"/></body>
</worldbody><equality><weld body1="hand" body2="held"/></equality></mujoco>"""


@pytest.mark.parametrize(
    ("name", "env_id"),
    [("ant", "Ant-v2"), ("half_cheetah", "HalfCheetah-v2"), ("humanoid", "Humanoid-v2"), ("swimmer", "Swimmer-v2")],
)
def test_copies_of_gyms_models_have_the_physics_of_v2(name, env_id):
    own, real = mujoco_py.MjSim(mujoco_py.load_model_from_path(str(OLD_ASSETS / f"{name}.xml"))), gym.make(env_id).sim
    real.reset()
    for action in np.random.RandomState(0).uniform(-0.4, 0.4, (40, own.model.nu)):
        for sim in (own, real):
            sim.data.ctrl[:] = action
            sim.step()
    np.testing.assert_allclose(own.get_state().flatten(), real.get_state().flatten(), atol=1e-7)


def test_capsules_get_the_old_masses_among_classes_and_other_shapes():
    model = mujoco_py.load_model_from_xml(ROD_AND_BOX)
    capsule = 2000 * np.pi * 0.1**2 * (2 * 0.2 + 0.1)
    assert model.body_mass[1] == pytest.approx(capsule + 3)
    assert model.body_ipos[1] == pytest.approx([3 / (capsule + 3), 0, 0])


def test_a_weld_follows_a_mocap_body():
    sim = mujoco_py.MjSim(mujoco_py.load_model_from_xml(ROD_AND_BOX))
    sim.model.opt.gravity[:] = 0
    sim.model.eq_data[0, :] = [0, 0, 0.5, 1, 0, 0, 0]
    sim.data.set_mocap_pos("hand", [0.25, 0, 0])
    for _ in range(500):
        sim.step()
    assert sim.data.get_body_xpos("held") - sim.data.get_mocap_pos("hand") == pytest.approx([0, 0, 0.5], abs=1e-3)


def test_a_model_that_includes_itself_is_refused():
    Path("loop.xml").write_text('<mujoco><include file="loop.xml"/></mujoco>')
    with pytest.raises(ValueError, match="includes itself"):
        mujoco_py.load_model_from_path("loop.xml")


class CheetahOf2017(mujoco_env.MujocoEnv):
    def _step(self, action):
        before = self.model.data.qpos
        self.do_simulation(action, self.frame_skip)
        return self.state_vector(), (self.model.data.qpos[0, 0] - before[0, 0]) / self.dt, False, {}

    def reset_model(self):
        self.model.data.qvel = np.ones((self.model.nv, 1))
        self.model.forward()
        return self.state_vector()


def test_the_model_has_its_data_as_in_version_0_5():
    env = CheetahOf2017(str(Path(mujoco_env.__file__).parent / "assets" / "half_cheetah.xml"), 1)
    assert env.reset()[-1] == 1
    observation, speed, _, _ = env.step(np.zeros(6))
    assert speed == pytest.approx(observation[env.model.nq])
    assert env.model.data.com_subtree[env.model.body_names.index(b"torso")].shape == (3,)


def test_our_tasks_have_the_look_ups_too():
    task = gym.make("Hopper-v2").unwrapped
    task.reset()
    assert task.model.data.qpos[1, 0] == task.data.get_joint_qpos("rootz") == task.sim.data.qpos[1]


@needs_robotics
@pytest.mark.parametrize("env_id", ["FetchReach-v0", "FetchReach-v1"])
def test_the_first_fetch_tasks_move_as_they_are_told(env_id):
    env = gym.make(env_id)
    start = env.reset()["achieved_goal"]
    for _ in range(3):
        end = env.step(np.array([1.0, 0, 0, 0]))[0]["achieved_goal"]
    assert end - start == pytest.approx([0.1, 0, 0], abs=0.02)
    assert env.compute_reward(achieved_goal=end, desired_goal=start, info={}) == -1


@needs_robotics
@pytest.mark.parametrize("env_id", ["FetchPushDense-v1", "HandReach-v0", "HandManipulatePenRotate-v0"])
def test_the_registry_lists_the_robotics_tasks(env_id):
    (spec,) = [it for it in gym.envs.registry.all() if it.id == env_id]
    assert spec._entry_point.split(":")[0].split(".")[-1] == "robotics"
    assert spec.max_episode_steps == gym.make(env_id).spec.max_episode_steps


@needs_robotics
def test_the_hand_tasks_can_be_made_from_their_classes():
    from gym.envs.robotics.hand import manipulate, reach

    envs = reach.HandReachEnv(), gym.make("HandReach-v0"), manipulate.HandEggEnv("ignore", "xyz", "sparse")
    for env in envs:
        env.reset()
    own, registered, egg = (env.step(np.ones(20)) for env in envs)
    np.testing.assert_allclose(own[0]["observation"], registered[0]["observation"], atol=1e-6)
    assert (egg[0]["desired_goal"].shape, egg[2], envs[2].target_position) == ((7,), False, "ignore")


@needs_robotics
def test_a_subclass_of_a_fetch_task_has_the_old_api():
    from gym.envs.robotics import utils
    from gym.envs.robotics.fetch.push import FetchPushEnv

    class FarPush(FetchPushEnv):
        def _sample_goal(self):
            return super()._sample_goal() + np.array([self.np_random.randint(5, 6), 0, 0])

    gym.register("FarPush-v0", entry_point=FarPush, max_episode_steps=1)
    plain, made = FarPush(), gym.make("FarPush-v0")
    for env in (plain, made):
        env.seed(3)
    goal = plain.reset()["desired_goal"]
    assert goal[0] > 5
    assert goal.tolist() == made.reset()["desired_goal"].tolist()
    assert [env.step(np.zeros(4))[1:3] for env in (plain, made)] == [(-1, False), (-1, True)]
    assert isinstance(plain, gym.GoalEnv)
    assert isinstance(plain.observation_space, gym.spaces.Dict)
    assert utils.robot_get_obs(plain.sim)[0].shape == (15,)
