"""Writes the files in this folder with the real packages, which the tests then do not need.

    pip install torch stable-baselines3 'minari[create,hdf5,arrow]' datasets jsonpickle joblib
    pip install --no-deps imitation
    python tests/foreign/write.py

expected.npz holds the episodes that every demonstration file has, and each model's own actions for some observations.
"""

import os
import shutil
import tempfile
from pathlib import Path

import gymnasium
import joblib
import minari
import numpy as np
import stable_baselines3 as sb3
import torch
from imitation.data import serialize, types
from minari.data_collector import EpisodeBuffer
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

HERE = Path(__file__).parent
rng = np.random.default_rng(0)
lengths = [4, 2, 3]
obs = [rng.uniform(-1, 1, (length + 1, 3)).astype(np.float32) for length in lengths]
acts = [rng.uniform(-1, 1, (length, 1)).astype(np.float32) for length in lengths]
rews = [rng.normal(size=length) for length in lengths]
ends = [np.arange(length) == length - 1 for length in lengths]
expected = {"obs": np.concatenate(obs), "acts": np.concatenate(acts), "rews": np.concatenate(rews)}


def padded(arrays):
    return torch.nn.utils.rnn.pad_sequence([torch.tensor(array) for array in arrays], batch_first=True)


def joined(arrays):
    return torch.tensor(np.concatenate(arrays))


by_episode = dict(states=padded(obs)[:, :-1], actions=padded(acts), rewards=padded(rews), lengths=torch.tensor(lengths))
by_step = dict(obs=joined([it[:-1] for it in obs]), next_obs=joined([it[1:] for it in obs]), actions=joined(acts))
for name, tensors in {"padded": by_episode, "steps": {**by_step, "done": joined(ends).float()}}.items():
    torch.save(tensors, HERE / f"{name}-zip.pt")
    torch.save(tensors, HERE / f"{name}-old.pt", _use_new_zipfile_serialization=False)
episodes = [dict(obs=o, acts=a, rews=r) for o, a, r in zip(obs, acts, rews)]
joblib.dump(episodes, HERE / "episodes.joblib")
joblib.dump(episodes, HERE / "compressed.joblib", compress=3)
serialize.save(HERE / "imitation", [types.TrajectoryWithRew(**it, infos=None, terminal=True) for it in episodes])

for data_format in ("hdf5", "arrow"):
    with tempfile.TemporaryDirectory() as root:
        os.environ["MINARI_DATASETS_PATH"] = root
        buffers = [
            EpisodeBuffer(observations=o, actions=a, rewards=r, terminations=e, truncations=e & False, infos={})
            for o, a, r, e in zip(obs, acts, rews, ends)
        ]
        minari.create_dataset_from_buffers("test-v0", buffers, env="Pendulum-v1", data_format=data_format)
        shutil.copytree(Path(root, "test-v0"), HERE / f"minari-{data_format}", dirs_exist_ok=True)

small = dict(net_arch=[5, 4])
models = {
    "ppo": (sb3.PPO, "Pendulum-v1", dict(net_arch=dict(pi=[5, 4], vf=[6]), activation_fn=torch.nn.LeakyReLU)),
    "a2c": (sb3.A2C, "CartPole-v1", small),
    "sac": (sb3.SAC, "Pendulum-v1", small),
    "td3": (sb3.TD3, "Pendulum-v1", small),
    "dqn": (sb3.DQN, "CartPole-v1", small),
}
for name, (cls, env_id, policy_kwargs) in models.items():
    model = cls("MlpPolicy", gymnasium.make(env_id), policy_kwargs=dict(policy_kwargs), seed=0)
    for parameter in model.policy.parameters():
        parameter.data += 0.3 * torch.randn_like(parameter)
    model.save(HERE / f"sb3-{name}", exclude=["lr_schedule", "clip_range", "exploration_schedule"])
    expected[f"{name}-obs"] = rng.normal(0, 2, (40, *model.observation_space.shape)).astype(np.float32)
    expected[f"{name}-actions"] = model.predict(expected[f"{name}-obs"], deterministic=True)[0]

venv = VecNormalize(make_vec_env("Pendulum-v1", 2, seed=0), clip_obs=1.5)
venv.reset()
venv.step(np.zeros((2, 1)))
venv.save(HERE / "sb3-statistics.pkl")
expected["scaled"] = venv.normalize_obs(expected["ppo-obs"])
np.savez(HERE / "expected.npz", **expected)
