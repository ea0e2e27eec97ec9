"""pong.py ITERATIONS: the wall time of a step of stable-baselines3's PPO, with the settings of ppo2."""

from __future__ import annotations

import sys
import time

import ale_py
import gymnasium
from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import VecFrameStack

NUM_ENV, NSTEPS = 8, 128


def main() -> None:
    gymnasium.register_envs(ale_py)
    venv = VecFrameStack(make_atari_env("PongNoFrameskip-v4", NUM_ENV, seed=0), 4)
    update = dict(batch_size=256, n_epochs=4, learning_rate=2.5e-4, clip_range=0.1, clip_range_vf=0.1, ent_coef=0.01)
    model = PPO("CnnPolicy", venv, n_steps=NSTEPS, **update)
    model.learn(NUM_ENV * NSTEPS)  # start-up is left out

    steps = int(sys.argv[1]) * NUM_ENV * NSTEPS
    start = time.monotonic()
    model.learn(steps, reset_num_timesteps=False)
    print((time.monotonic() - start) / steps)


if __name__ == "__main__":
    main()
