"""`gym.envs.robotics` to inherit from: gymnasium-robotics' classes for mujoco_py, with gym's old API and arguments."""

from __future__ import annotations

from typing import Any

from baselines_imit.envs import seeding
from baselines_imit.runtime.gym import gym, to_gym_space
from baselines_imit.runtime.imports import import_extra

__all__ = ["FetchEnv", "FetchPickAndPlaceEnv", "FetchPushEnv", "FetchReachEnv", "FetchSlideEnv", "RobotEnv"]

_ROBOT_ARGUMENTS = ("model_path", "initial_qpos", "n_actions", "n_substeps")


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


def _task(module: str, name: str) -> Any:
    return _with_old_api(name, _theirs(f"fetch.{module}", f"MujocoPy{name}"), ("reward_type",))


RobotEnv = _with_old_api("RobotEnv", _theirs("robot_env", "MujocoPyRobotEnv"), _ROBOT_ARGUMENTS)
FetchEnv = _with_old_api("FetchEnv", _theirs("fetch.fetch_env", "MujocoPyFetchEnv"), ("model_path", "n_substeps"))
FetchPickAndPlaceEnv = _task("pick_and_place", "FetchPickAndPlaceEnv")
FetchPushEnv = _task("push", "FetchPushEnv")
FetchReachEnv = _task("reach", "FetchReachEnv")
FetchSlideEnv = _task("slide", "FetchSlideEnv")
goal_distance = _theirs("fetch.fetch_env", "goal_distance")
quat_from_angle_and_axis = _theirs("shadow_dexterous_hand.manipulate", "quat_from_angle_and_axis")
