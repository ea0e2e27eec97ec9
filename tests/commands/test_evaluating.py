"""evaluate on many models, scripted controllers, success rates, and the reward command."""

import sys
from pathlib import Path

import numpy as np
import pytest
from conftest import json_of
from fake_runs import fake_run, printed

import baselines_imit
from baselines_imit import run
from baselines_imit.demos import Trajectory
from baselines_imit.studies import rewards

LAB = """
import numpy as np
from baselines_imit.runtime.gym import gym, spaces
from baselines_imit.common.layers import fc

class Reach(gym.Env):
    '''Rewards an action near the goal, and succeeds if the last one has its sign.'''
    observation_space = spaces.Dict({"goal": spaces.Box(-1, 1, (1,), np.float32), "cue": spaces.Discrete(2)})
    action_space = spaces.Box(-1, 1, (1,), np.float32)
    bonus = 0

    def seed(self, seed=None):
        self.rng = np.random.RandomState(seed)

    def reset(self):
        self.goal, self.steps = self.rng.uniform(-1, 1, 1), 0
        return {"goal": self.goal, "cue": 1}

    def step(self, action):
        self.steps += 1
        info = {"is_success": action[0] * self.goal[0] > 0}
        return {"goal": self.goal, "cue": 1}, self.bonus - abs(action[0] - self.goal[0]), self.steps == 4, info

def by_name(obs):
    return float(obs["goal"][0])

def peeks(obs, env):
    return 5 * np.sign(env.goal)

def noisy(obs):
    return np.random.uniform(-1, 1, 1)

def too_long(obs):
    return [0, 0]

def two_arguments(obs, gain):
    return [0]

class Ramp:
    def __init__(self):
        self.action = np.zeros(1)

    def __call__(self, obs):
        self.action += 0.25
        return self.action

def tiny(x):
    return fc(x, "only", 3)
"""
TINY = ["--env=lab:Reach", "--timesteps_per_batch=16", "--num_eval=0", "--log_path=run"]


@pytest.fixture(autouse=True)
def lab(monkeypatch):
    Path("lab.py").write_text(LAB)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr("baselines_imit.runtime.imports._named_by_user", set())
    monkeypatch.syspath_prepend(Path.cwd())
    yield
    sys.modules.pop("lab", None)


def recorded(name, *flags):
    run.main(["record", f"lab:{name}", "--env=lab:Reach", "--episodes=2", "--out=demos.npz", "--overwrite", *flags])
    return baselines_imit.load_demonstrations("demos.npz")


def test_a_scripted_controller_is_recorded(evaluate):
    for episode in recorded("by_name"):
        assert episode.episode_return == pytest.approx(0, abs=1e-6)
        assert episode.obs.shape == (5, 3)
    assert [it.acts.ravel().tolist() for it in recorded("Ramp")] == [[0.25, 0.5, 0.75, 1]] * 2
    assert {abs(action) for it in recorded("peeks") for action in it.acts.ravel()} == {1}
    np.testing.assert_array_equal(recorded("noisy")[1].acts, recorded("noisy", "--seed=1")[0].acts)
    assert evaluate("lab:peeks", "--env=lab:Reach", "--episodes=5")["success_rate"] == 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("lab:by_name", "give its env with --env"),
        ("lab:by_nam --env=lab:Reach", "Did you mean 'by_name'"),
        ("lab:too_long --env=lab:Reach", "returned [0, 0], which is not an action"),
        ("lab:noisy --env=CartPole-v0", "not an action in Discrete(2)"),
        ("lab:two_arguments --env=lab:Reach", "callable with one observation"),
        ("lab:noisy --env=lab:Reach --stochastic", "is for a saved model"),
        ("lab.py --all", "takes run folders"),
        ("a b --video=a.mp4", "shows one model"),
    ],
)
def test_a_mistake_in_evaluating_is_explained(refused, words, cause):
    assert cause in refused("evaluate", *words.split())


def test_a_folder_says_when_its_model_is_not_a_finished_one(capsys, refused):
    fake_run("runs/a", finished=False)
    fake_run("runs/b", returns=[])
    for word, warning in [("runs/a", "Unfinished"), ("runs/b", "Untrained"), ("runs/b/model-final", "Untrained")]:
        run.main(["evaluate", word, "--episodes=1"])
        assert warning in capsys.readouterr().err
    Path("runs/a/config.json").rename("config.json")
    run.main(["evaluate", "runs/a", "--episodes=1"])
    assert "stands for a checkpoint" in capsys.readouterr().err
    assert "but 2 run(s)" in refused("evaluate", "runs")
    assert "runs: 2\nfinished: 1\ntasks: ['CartPole-v0']\nuse: python run.py table runs" in printed(
        capsys, "inspect", "runs"
    )


@pytest.mark.slow
def test_a_run_with_its_own_env_and_network_its_checkpoints_and_its_reward(capsys, evaluate, refused, monkeypatch):
    recorded("by_name")
    run.main(["--alg=gail", *TINY, "--max_iters=11", "--expert_trajs_path=demos.npz", "--network=lab:tiny"])
    monkeypatch.setattr("baselines_imit.runtime.imports._named_by_user", set())
    assert "--modules=lab" in refused("evaluate", "run")
    assert "--modules=lab" in printed(capsys, "table", "run")

    flags = ["--modules=lab", "--episodes=3"]
    models = ["run/model-10", "run/model-2", "run/model-final"]
    scores = evaluate(*models, *flags)["models"]
    assert [it["model"] for it in scores] == ["run/model-2", "run/model-10", "run/model-final"]
    assert scores[0]["returns"] != scores[1]["returns"] == scores[2]["returns"] == evaluate("run", *flags)["returns"]
    for index in range(3, 10):
        Path(f"run/model-{index}").unlink()
    assert evaluate("run", "--all", *flags)["models"][2:] == scores
    for metric, key in (("return", "return_mean"), ("success_rate", "success_rate")):
        assert json_of("table", capsys, "run", f"--metric={metric}", *flags)["cells"][0]["value"] == scores[2][key]

    sources = json_of("reward", capsys, "run", *flags, "--expert_trajs_path=demos.npz", "--out=maps.png")["sources"]
    assert {name: it["steps"] for name, it in sources.items()} == dict(policy=12, random=12, demonstrations=8, all=32)
    reward_fn = baselines_imit.load_reward("DiscrimNet", "run")
    episodes = baselines_imit.load_demonstrations("demos.npz")
    learned = [reward_fn(it.obs[:-1], it.acts, it.obs[1:], np.arange(4) == 3) for it in episodes]
    assert sources["demonstrations"]["learned_mean"] == pytest.approx(np.mean(learned))
    assert Path("maps.png").read_bytes().startswith(b"\x89PNG")

    Path("lab.py").write_text(LAB.replace("bonus = 0", "bonus = 100"))
    del sys.modules["lab"]
    (cell,) = json_of("table", capsys, "run", *flags)["cells"]
    assert cell["value"] == pytest.approx(scores[2]["return_mean"] + 400)


def test_correlations_and_bins():
    obs = np.array([[0.0], [1], [2], [3], [4]])
    episode = Trajectory(obs, np.array([0, 1, 0, 1]), np.array([0.0, 1, 4, 9]), terminal=True)
    seen = rewards.rewarded(episode, lambda obs, acts, next_obs, dones: -next_obs[:, 0] - 10 * dones)
    assert seen.learned.tolist() == [-1, -2, -3, -14]
    facts = rewards.agreement([seen])
    assert (facts["spearman"], facts["return_pearson"]) == (pytest.approx(-1), None)
    assert facts["pearson"] == pytest.approx(-70 / np.sqrt(49 * 110))
    assert rewards.agreement([seen._replace(true=np.ones(4))])["pearson"] is None

    x, y = (rewards.entry_of([seen], name) for name in ("obs0", "act0"))
    _, y_edges, means = rewards.mean_in_bins(x, y, seen.learned, bins=2)
    assert (y_edges.tolist(), means.tolist()) == ([-0.5, 0.5, 1.5], [[-1, -3], [-2, -14]])
