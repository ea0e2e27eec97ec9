"""train.py PEER LEARNER: answers each line on standard input with the CPU seconds and steps of one more stretch.

It runs in the peer's own environment, on this project's Hopper-v2 in one thread, with the networks, batches and
passes of the commands in ../compare.py.
"""

from __future__ import annotations

import contextlib
import sys
import time
from pathlib import Path
from typing import Any, Callable

import numpy as np

from baselines_imit import envs, load_demonstrations

DEMONSTRATIONS = Path(__file__).resolve().parents[2] / "data" / "Hopper-v2"
STRETCH = 4096


def stable_baselines(learner: str) -> Callable[[], Any]:
    import stable_baselines as sb
    from stable_baselines.common.vec_env import DummyVecEnv, VecNormalize

    env = envs.make("Hopper-v2")
    trust_region = dict(timesteps_per_batch=1024, max_kl=0.01, cg_damping=0.1, vf_stepsize=1e-3, n_cpu_tf_sess=1)
    if learner == "ppo2":
        venv = VecNormalize(DummyVecEnv([lambda: env]))
        model = sb.PPO2("MlpPolicy", venv, n_steps=2048, nminibatches=32, noptepochs=10, ent_coef=0, n_cpu_tf_sess=1)
    elif learner == "trpo_mpi":
        venv = VecNormalize(DummyVecEnv([lambda: env]))
        model = sb.TRPO("MlpPolicy", venv, vf_iters=5, policy_kwargs={"layers": [32, 32]}, **trust_region)
    else:
        import gym

        episodes = load_demonstrations(DEMONSTRATIONS)
        data = {
            "obs": np.concatenate([it.obs[:-1] for it in episodes]).astype(np.float32),
            "actions": np.concatenate([it.acts for it in episodes]),
            "episode_returns": np.zeros(len(episodes)),
            "episode_starts": np.concatenate([np.arange(len(it)) == 0 for it in episodes]),
        }
        env.observation_space = gym.spaces.Box(-np.inf, np.inf, (11,), np.float32)  # its GAIL fails on float64
        expert = sb.gail.ExpertDataset(traj_data=data, sequential_preprocessing=True, verbose=0)
        sizes = dict(hidden_size_adversary=64, g_step=1, d_step=4, vf_iters=2)
        model = sb.GAIL("MlpPolicy", DummyVecEnv([lambda: env]), expert, **sizes, **trust_region)
    return lambda: model.learn(STRETCH, reset_num_timesteps=False).num_timesteps


def for_gymnasium() -> Any:
    import gymnasium
    import torch
    from stable_baselines3.common.vec_env import DummyVecEnv

    class Hopper(gymnasium.Env):
        observation_space = gymnasium.spaces.Box(-np.inf, np.inf, (11,), np.float64)
        action_space = gymnasium.spaces.Box(-1, 1, (3,), np.float32)
        env = envs.make("Hopper-v2")

        def reset(self, **_: Any) -> Any:
            return self.env.reset(), {}

        def step(self, action: Any) -> Any:
            obs, reward, done, info = self.env.step(action)
            truncated = info.get("TimeLimit.truncated", False)
            return obs, reward, done and not truncated, truncated, {}

    torch.set_num_threads(1)
    return DummyVecEnv([Hopper])


def stable_baselines3(learner: str) -> Callable[[], Any]:
    from sb3_contrib import TRPO
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import VecNormalize

    venv = VecNormalize(for_gymnasium())
    if learner == "ppo2":
        model = PPO("MlpPolicy", venv, n_steps=2048, batch_size=64, n_epochs=10)
    else:
        sizes = dict(n_steps=1024, batch_size=64, n_critic_updates=5, cg_max_steps=10, sub_sampling_factor=5)
        model = TRPO("MlpPolicy", venv, policy_kwargs={"net_arch": [32, 32]}, **sizes)
    return lambda: model.learn(STRETCH, reset_num_timesteps=False).num_timesteps


def imitation(learner: str) -> Callable[[], Any]:
    """Its generator is PPO, here with as few passes as our value function gets."""
    from imitation.algorithms.adversarial.gail import GAIL
    from imitation.data.types import Trajectory
    from imitation.rewards.reward_nets import BasicRewardNet
    from imitation.util.logger import configure
    from stable_baselines3 import PPO

    venv = for_gymnasium()
    trainer = GAIL(
        demonstrations=[Trajectory(it.obs, it.acts, None, False) for it in load_demonstrations(DEMONSTRATIONS)],
        demo_batch_size=256,
        n_disc_updates_per_round=4,
        venv=venv,
        gen_algo=PPO("MlpPolicy", venv, n_steps=1024, batch_size=1024, n_epochs=2),
        reward_net=BasicRewardNet(venv.observation_space, venv.action_space, hid_sizes=(64, 64)),
        allow_variable_horizon=True,
        custom_logger=configure(format_strs=[]),
    )
    return lambda: trainer.train(STRETCH) or trainer.gen_algo.num_timesteps


def main() -> None:
    answers = sys.stdout
    with contextlib.redirect_stdout(sys.stderr):
        advance = globals()[sys.argv[1].replace("-", "_")](sys.argv[2])
        steps = advance()  # start-up is left out
        for _ in sys.stdin:
            start, before, steps = time.process_time(), steps, advance()
            print(time.process_time() - start, steps - before, file=answers, flush=True)


if __name__ == "__main__":
    main()
