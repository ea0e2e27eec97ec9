"""The -v3 MuJoCo tasks, against the installed gym's own classes running on this project's simulator."""

import importlib.util
import inspect
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from baselines_imit import envs, registry
from baselines_imit.common.vec_env import DummyVecEnv
from baselines_imit.envs import mujoco_v3
from baselines_imit.runtime.errors import UserError
from baselines_imit.runtime.gym import gym, model_folder

FILES = {
    "Hopper": "hopper",
    "Walker2d": "walker2d",
    "HalfCheetah": "half_cheetah",
    "Ant": "ant",
    "Swimmer": "swimmer",
    "Humanoid": "humanoid",
}
CHANGED = dict(
    forward_reward_weight=3.0,
    ctrl_cost_weight=0.25,
    contact_cost_weight=0.02,
    contact_cost_range=(0.5, 3.0),
    contact_force_range=(-0.5, 2.0),
    healthy_reward=7.0,
    healthy_state_range=(-4.0, 5.0),
    healthy_z_range=(0.55, 1.35),
    healthy_angle_range=(-0.1, 0.3),
    reset_noise_scale=0.03,
    exclude_current_positions_from_observation=False,
)


@pytest.fixture
def gyms_class(monkeypatch):
    """Loads gym's class of a task, with a -v2 task as the simulator in place of mujoco-py."""

    def load(name, **physics):
        class Simulator:
            def __init__(self, xml_file, frame_skip, **_):
                self.task = task = envs.make(f"{name}-v2", **physics).unwrapped
                assert frame_skip == task.frame_skip
                self.sim, self.render_mode = SimpleNamespace(data=task.data), None

            def __getattr__(self, attribute):
                return getattr(self.task, attribute)

            def get_body_com(self, body):
                return self.data.body(body).xpos

            def do_simulation(self, action, frames):
                self.task.do_simulation(action, frames)
                self.ctrl[:] = np.clip(self.ctrl, *self.model.actuator_ctrlrange.T)  # as MuJoCo 2.1 left it

        package = SimpleNamespace(MuJocoPyEnv=Simulator, mujoco_env=SimpleNamespace(MujocoEnv=Simulator))
        monkeypatch.setitem(sys.modules, "gym.envs.mujoco", package)
        path = Path(gym.__file__).parent / "envs" / "mujoco" / f"{FILES[name]}_v3.py"
        spec = importlib.util.spec_from_file_location("gyms_task", path)
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return getattr(module, f"{name}Env")

    return load


def defaults(cls):
    parameters = inspect.signature(cls.__init__).parameters.values()
    return [(it.name, it.default) for it in parameters if it.default is not it.empty]


@pytest.mark.parametrize("variant", ["default", "changed", "changed and endless"])
@pytest.mark.parametrize("name", FILES)
def test_keywords_observations_rewards_and_infos_are_gyms(gyms_class, name, variant):
    physics = {"contact_forces": True} if name in ("Ant", "Humanoid") and variant != "default" else {}
    original = gyms_class(name, **physics)
    keywords = defaults(original)
    assert defaults(getattr(mujoco_v3, f"{name}Env"))[: len(keywords)] == keywords

    changes = {**CHANGED, "terminate_when_unhealthy": variant == "changed"}
    kwargs = {} if variant == "default" else {key: changes[key] for key in dict(keywords) if key in changes}
    ours, theirs = envs.make(f"{name}-v3", **kwargs, **physics), original(**kwargs)
    ours.seed(1), theirs.seed(1)
    assert_allclose(ours.reset(), theirs.reset_model(), atol=1e-12)
    for action in np.random.default_rng(0).normal(size=(60, *ours.action_space.shape)):
        (obs, reward, done, info), expected = ours.step(action), theirs.step(action)
        assert obs.shape == ours.observation_space.shape
        assert (done, set(info)) == (expected[2], set(expected[-1]))
        assert_allclose([*obs, reward], [*expected[0], expected[1]], atol=1e-9)
        assert_allclose(list(info.values()), [expected[-1][key] for key in info], atol=1e-9)


@pytest.mark.parametrize("name", FILES)
def test_by_default_it_is_the_v2_task_and_resumes_exactly(name):
    old, new, resumed = (DummyVecEnv([lambda v=v: envs.make(f"{name}-v{v}")]) for v in (2, 3, 3))
    assert (new.spec.max_episode_steps, registry.get_env_type(f"{name}-v3")) == (1000, ("mujoco", f"{name}-v3"))
    old.seed(0), new.seed(0)
    np.testing.assert_array_equal(old.reset(), new.reset())
    for action in np.random.default_rng(0).uniform(-1, 1, (30, 1, *old.action_space.shape)):
        resumed.restore(new.snapshot())
        steps = [np.concatenate([np.ravel(it) for it in venv.step(action)[:3]]) for venv in (old, new, resumed)]
        assert_allclose(steps[1], steps[0], atol=1e-6)
        np.testing.assert_array_equal(steps[2], steps[1])


def test_a_variant_of_a_model_gets_the_old_masses_or_is_refused():
    xml = (model_folder() / "hopper.xml").read_text()
    Path("heavy.xml").write_text(xml.replace('name="torso_geom"', 'name="torso_geom" density="3000"'))
    Path("given.xml").write_text(xml.replace('name="torso_geom"', 'name="torso_geom" mass="3"'))
    usual, heavy = (envs.make("Hopper-v3", xml_file=it).model.body_mass for it in ("hopper.xml", "heavy.xml"))
    assert_allclose(heavy, usual * [1, 3, 1, 1, 1])
    with pytest.raises(UserError, match="masses"):
        envs.make("Hopper-v3", xml_file="given.xml")
    with pytest.raises(UserError, match=r"nowhere\.xml"):
        envs.make("Hopper-v3", xml_file="nowhere.xml")
    with pytest.raises(UserError, match="healthy_z_range must be two numbers"):
        envs.make("Hopper-v3", healthy_z_range=0.5)
