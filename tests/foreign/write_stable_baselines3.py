"""Writes models/sb3-*.gz with the real packages, which the tests then do not need.

    pip install torch stable-baselines3 sb3-contrib
    pip install --no-deps imitation
    python write_stable_baselines3.py

models/sb3.npz holds each model's own deterministic actions for the observations of probes.py.
"""

import io
import pickle
from pathlib import Path

import gymnasium
import numpy as np
import probes
import sb3_contrib as contrib
import stable_baselines3 as sb3
import torch
from gymnasium.spaces import Box, Dict, Discrete
from imitation.policies.base import FeedForward32Policy, NormalizeFeaturesExtractor
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

FOLDER = Path(__file__).parent / "models"
VECTOR, IMAGE = Box(-20, 20, (4,), np.float32), Box(0, 255, (44, 52, 3), np.uint8)
TORQUES = Box(np.float32([-9, -9, -9, -3]), np.float32([9] * 4))
FOURS = {"net_arch": [4, 4]}  # as wide as the observations and the actions, so that no width tells the head
NARROW_CNN = {"features_extractor_kwargs": {"features_dim": 6}, "net_arch": [4]}


class Halving(FlattenExtractor):
    """Has no weights, so only its name gives it away."""

    def forward(self, observations):
        return observations / 2


MODELS = {
    "ppo-gsde": (sb3.PPO, "MlpPolicy", VECTOR, TORQUES, {"activation_fn": torch.nn.GELU, **FOURS}),
    "a2c-gsde": (
        sb3.A2C,
        "MlpPolicy",
        VECTOR,
        TORQUES,
        dict(FOURS, squash_output=True, full_std=False, use_expln=True),
    ),
    "sac-gsde": (sb3.SAC, "MlpPolicy", VECTOR, TORQUES, {"clip_mean": 0.25, **FOURS}),
    "ars": (contrib.ARS, "MlpPolicy", VECTOR, TORQUES, FOURS),
    "ars-linear": (contrib.ARS, "LinearPolicy", VECTOR, TORQUES, {}),
    "qrdqn": (contrib.QRDQN, "MlpPolicy", VECTOR, Discrete(4), {"n_quantiles": 3, **FOURS}),
    "tqc": (contrib.TQC, "MlpPolicy", VECTOR, TORQUES, {"activation_fn": torch.nn.Mish, **FOURS}),
    "trpo": (contrib.TRPO, "MlpPolicy", VECTOR, TORQUES, {"activation_fn": torch.nn.SELU, **FOURS}),
    "lstm": (contrib.RecurrentPPO, "MlpLstmPolicy", VECTOR, TORQUES, dict(FOURS, lstm_hidden_size=3, n_lstm_layers=2)),
    "ppo-cnn": (sb3.PPO, "CnnPolicy", IMAGE, TORQUES, {}),
    "td3-cnn": (sb3.TD3, "CnnPolicy", IMAGE, TORQUES, NARROW_CNN),
    "ppo-pixels": (sb3.PPO, "MlpPolicy", Box(0, 255, (4, 5, 3), np.uint8), TORQUES, FOURS),
    "ppo-dict": (sb3.PPO, "MultiInputPolicy", Dict({"b": VECTOR, "a": Discrete(3)}), TORQUES, FOURS),
    "imitation": (
        sb3.PPO,
        FeedForward32Policy,
        VECTOR,
        TORQUES,
        {"features_extractor_class": NormalizeFeaturesExtractor},
    ),
    "crossq": (contrib.CrossQ, "MlpPolicy", VECTOR, TORQUES, FOURS),
    "custom": (sb3.PPO, "MlpPolicy", VECTOR, TORQUES, {"features_extractor_class": Halving, **FOURS}),
    "softsign": (sb3.PPO, "MlpPolicy", VECTOR, TORQUES, {"activation_fn": torch.nn.Softsign, **FOURS}),
}


def save(name, write):
    file = io.BytesIO()
    write(file)
    probes.write_compressed(FOLDER / f"sb3-{name}.gz", file.getvalue())


def write_normalised_goal_model():
    """A Dict observation, with the statistics of each part listed in another order than the space's."""
    env = gymnasium.Env()
    env.observation_space, env.action_space = Dict({"goal": Box(-20, 20, (2,)), "state": VECTOR}), TORQUES
    envs = VecNormalize(DummyVecEnv([lambda: env]), clip_obs=1.5, norm_obs_keys=["state", "goal"])
    obs = probes.at_step(probes.observations(env.observation_space), 0)
    for key, part in obs.items():
        envs.obs_rms[key].update(part)
    model = sb3.PPO("MultiInputPolicy", envs, policy_kwargs=dict(FOURS), seed=0)
    model.policy.action_net.weight.data *= 100
    save("goal", lambda file: model.save(file, exclude=["lr_schedule", "clip_range"]))
    save("goal-statistics", lambda file: pickle.dump(envs, file))
    return model.predict(envs.normalize_obs(obs), deterministic=True)[0]


def main():
    expected, rng = {}, np.random.RandomState(0)
    for name, (learner, policy, observation_space, action_space, policy_kwargs) in MODELS.items():
        env = gymnasium.Env()
        env.observation_space, env.action_space = observation_space, action_space
        settings = {"use_sde": True} if "gsde" in name else {"buffer_size": 1} if learner is sb3.TD3 else {}
        model = learner(policy, env, policy_kwargs=dict(policy_kwargs), **settings)
        for parameter in model.policy.parameters():
            inputs = parameter[0].numel() if parameter.ndim > 1 else 400
            parameter.data = torch.tensor(probes.weights(rng, parameter.shape, inputs))
        obs, state, actions = probes.observations(observation_space), None, []
        if name == "imitation":
            model.policy.features_extractor.normalize.update_stats(torch.tensor(obs[0]))
        for step in range(probes.STEPS):
            action, state = model.predict(probes.at_step(obs, step), state, probes.episode_starts(step), True)
            actions.append(action)
        expected[name] = np.array(actions)
        if "gsde" in name:
            distribution = model.actor.action_dist if learner is sb3.SAC else model.policy.action_dist
            expected[f"{name}-last-std"] = distribution.distribution.scale.numpy()
        save(name, lambda file, model=model: model.save(file, exclude=["lr_schedule", "clip_range"]))
        if name == "tqc":
            save("tqc-policy", lambda file, model=model: model.policy.save(file))
        if name == "trpo":
            save("state-dict", lambda file, model=model: torch.save(model.policy.state_dict(), file))
            save("module", lambda file, model=model: torch.save(model.policy.mlp_extractor, file))
    expected["goal"] = write_normalised_goal_model()
    np.savez(FOLDER / "sb3.npz", **expected)


if __name__ == "__main__":
    main()
