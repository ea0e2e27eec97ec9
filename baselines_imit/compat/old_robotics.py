"""`gym.envs.robotics` to inherit from: gymnasium-robotics' classes for mujoco_py, with gym's old API and arguments."""

from __future__ import annotations

from typing import Any

from baselines_imit.envs import seeding
from baselines_imit.runtime.gym import gym, to_gym_space
from baselines_imit.runtime.imports import import_extra

__all__ = ["FetchEnv", "FetchPickAndPlaceEnv", "FetchPushEnv", "FetchReachEnv", "FetchSlideEnv", "RobotEnv"]
__all__ += ["HandBlockEnv", "HandEggEnv", "HandEnv", "HandPenEnv", "HandReachEnv", "ManipulateEnv"]

_ROBOT_ARGUMENTS = ("model_path", "initial_qpos", "n_actions", "n_substeps")
_TARGET = ("target_position", "target_rotation")
_HAND = "shadow_dexterous_hand"


def _theirs(module: str, name: str) -> Any:
    return getattr(import_extra(f"gymnasium_robotics.envs.{module}", "robotics", "gym.envs.robotics"), name)


def _with_old_api(name: str, new: Any, positional: tuple[str, ...]) -> Any:
    """`positional` names the arguments that gym's class took by position."""

    def initialise(env: Any, *args: Any, **kwargs: Any) -> None:
        if len(args) > len(positional):
            raise TypeError(f"{name} takes {', '.join(positional)} by position, and its other arguments by name.")
        env.seed()
        new.__init__(env, **dict(zip(positional, args)), **kwargs)
        env.action_space, env.observation_space = map(to_gym_space, (env.action_space, env.observation_space))

    def seed(env: Any, seed: int | None = None) -> list[int]:
        env.np_random, seed = seeding.np_random(seed)
        return [seed]

    def reset(env: Any) -> Any:
        while not env._reset_sim():
            pass
        env.goal = env._sample_goal().copy()
        return env._get_obs()

    def step(env: Any, action: Any) -> Any:
        observation, reward, _, _, info = new.step(env, action)
        return observation, reward, False, info

    methods = {"__init__": initialise, "seed": seed, "reset": reset, "step": step}
    return type(name, (new, gym.GoalEnv), {"__module__": "gym.envs.robotics", **methods})


def _task(module: str, name: str, positional: tuple[str, ...] = ("reward_type",)) -> Any:
    return _with_old_api(name, _theirs(module, f"MujocoPy{name}"), positional)


RobotEnv = _task("robot_env", "RobotEnv", _ROBOT_ARGUMENTS)
FetchEnv = _task("fetch.fetch_env", "FetchEnv", ("model_path", "n_substeps"))
FetchPickAndPlaceEnv = _task("fetch.pick_and_place", "FetchPickAndPlaceEnv")
FetchPushEnv = _task("fetch.push", "FetchPushEnv")
FetchReachEnv = _task("fetch.reach", "FetchReachEnv")
FetchSlideEnv = _task("fetch.slide", "FetchSlideEnv")
HandEnv = _task(f"{_HAND}.hand_env", "HandEnv", ("model_path", "n_substeps", "initial_qpos", "relative_control"))
HandReachEnv = _task(f"{_HAND}.reach", "HandReachEnv", ("distance_threshold", "n_substeps", "relative_control"))
ManipulateEnv = _task(f"{_HAND}.manipulate", "ManipulateEnv", ("model_path", *_TARGET, "target_position_range"))
HandBlockEnv = _task(f"{_HAND}.manipulate_block", "HandBlockEnv", (*_TARGET, "reward_type"))
HandEggEnv = _task(f"{_HAND}.manipulate_egg", "HandEggEnv", (*_TARGET, "reward_type"))
HandPenEnv = _task(f"{_HAND}.manipulate_pen", "HandPenEnv", (*_TARGET, "reward_type"))
goal_distance = _theirs("fetch.fetch_env", "goal_distance")
quat_from_angle_and_axis = _theirs(f"{_HAND}.manipulate", "quat_from_angle_and_axis")
