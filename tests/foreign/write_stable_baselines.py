"""Writes models/sb-*.gz with stable-baselines 2.10 itself, on the legacy stack: python write_stable_baselines.py

models/sb.npz holds each model's own deterministic actions for the observations of probes.py.
"""

import io
from pathlib import Path

import gym
import numpy as np
import probes
import stable_baselines as sb
import tensorflow as tf
from gym.spaces import Box, Discrete
from stable_baselines.common.vec_env import DummyVecEnv

FOLDER = Path(__file__).parent / "models"
VECTOR, IMAGE = Box(-20, 20, (8,), np.float32), Box(0, 255, (44, 52, 2), np.uint8)
TORQUES = Box(np.float32([-9] * 7 + [-3]), np.float32([9] * 8))
EIGHTS = {"layers": [8, 8]}  # as wide as the observations and the actions, so that no width tells the head
MODELS = {
    "ppo2-cnn": (sb.PPO2, "CnnPolicy", IMAGE, TORQUES, {}),
    "ppo2-cnn-lnlstm": (sb.PPO2, "CnnLnLstmPolicy", IMAGE, TORQUES, {"n_lstm": 3}),
    "a2c-lstm": (sb.A2C, "MlpLstmPolicy", VECTOR, TORQUES, {"n_lstm": 2, **EIGHTS}),
    "ppo2-lstm-inside": (
        sb.PPO2,
        "MlpLnLstmPolicy",
        VECTOR,
        TORQUES,
        {"n_lstm": 8, "net_arch": [8, "lstm", 8, {"pi": [8, 8], "vf": [8]}], "act_fun": tf.nn.elu},
    ),
    "ppo2-narrow": (sb.PPO2, "MlpPolicy", VECTOR, TORQUES, {"net_arch": [8, {"pi": [8], "vf": [1, 4]}]}),
    "dqn": (sb.DQN, "LnMlpPolicy", VECTOR, Discrete(8), EIGHTS),
    "dqn-single": (sb.DQN, "MlpPolicy", VECTOR, Discrete(8), {"dueling": False, **EIGHTS}),
    "dqn-cnn": (sb.DQN, "CnnPolicy", IMAGE, Discrete(8), {"layers": [8]}),
    "sac": (sb.SAC, "LnMlpPolicy", VECTOR, TORQUES, EIGHTS),
    "td3": (sb.TD3, "MlpPolicy", VECTOR, TORQUES, EIGHTS),
    "td3-cnn": (sb.TD3, "CnnPolicy", IMAGE, TORQUES, EIGHTS),
    "ddpg": (sb.DDPG, "MlpPolicy", VECTOR, TORQUES, EIGHTS),
}


def env_with(observation_space, action_space):
    env = gym.Env()
    env.observation_space, env.action_space = observation_space, action_space
    return env


def main():
    expected, rng = {}, np.random.RandomState(0)
    for name, (learner, policy, observation_space, action_space, policy_kwargs) in MODELS.items():
        env = env_with(observation_space, action_space)
        envs = DummyVecEnv([lambda env=env: env] * (probes.ENVS if "lstm" in name else 1))
        short_batches = {"n_steps": 4} if learner in (sb.PPO2, sb.A2C) else {}
        model = learner(policy, envs, policy_kwargs=policy_kwargs, **short_batches)
        weights = {}
        for key, old in model.get_parameters().items():
            is_matrix = old.ndim > 1 and len(old) > 1
            weights[key] = probes.weights(rng, old.shape, old.size / old.shape[-1] if is_matrix else 400)
            weights[key] = weights[key] + (0 if is_matrix else old)
        model.load_parameters(weights)

        obs, state, actions = probes.observations(observation_space), None, []
        for step in range(probes.STEPS):
            action, state = model.predict(obs[step], state, probes.episode_starts(step), deterministic=True)
            actions.append(action)
        expected[name] = np.array(actions)
        if learner is sb.DQN:
            expected[f"{name}-values"] = model.step_model.step(obs[0])[1]
        file = io.BytesIO()
        model.save(file)
        probes.write_compressed(FOLDER / f"sb-{name}.gz", file.getvalue())
    np.savez(FOLDER / "sb.npz", **expected)


if __name__ == "__main__":
    main()
